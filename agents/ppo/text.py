"""The `ppo` agent of the text envs: sb3-contrib's masked PPO on the native vector env."""

import math
from typing import Any

from gymnasium.vector import VectorEnv
from sb3_contrib import MaskablePPO
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.neural import NeuralAgent
from verbgym.agents.ppo.base import Ppo
from verbgym.agents.ppo.policy import ActorCritic, CandidatePolicy
from verbgym.agents.protocol import MakeEnvs, Tree
from verbgym.agents.settings import PpoSettings


class TextPpo(Ppo, NeuralAgent):
    settings_type = PpoSettings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.model["scorer"] = ActorCritic(self.settings, self.vocabulary).to(self.device)

    def preferences(self, batch: Batch) -> Tensor:
        return batch.pad(self.model["scorer"](batch)[0], -math.inf)

    def training_envs(self, make_envs: MakeEnvs) -> VectorEnv:
        return make_envs(self.settings.envs, autoreset_mode="SameStep")

    def make_algorithm(self, **options: Any) -> MaskablePPO:
        policy_options = {"vocabulary": self.vocabulary, "settings": self.settings}
        algorithm: Any = MaskablePPO(CandidatePolicy, policy_kwargs=policy_options, **options)
        self.model["scorer"] = algorithm.policy.scorer
        return algorithm

    def get_env_state(self) -> Tree:
        return self.envs.unwrapped.get_state()

    def set_env_state(self, state: Tree) -> None:
        self.envs.unwrapped.set_state(state)

    def get_checkpoint(self) -> Tree:
        return super().get_checkpoint() | {"policy_rng": self.ppo.policy.rng.bit_generator.state}

    def set_checkpoint(self, checkpoint: Tree) -> None:
        super().set_checkpoint(checkpoint)
        self.ppo.policy.rng.bit_generator.state = checkpoint["policy_rng"]
