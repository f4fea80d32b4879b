"""The `ppo` agent of the Montezuma tasks, on pixels or RAM."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, NatureCNN
from torch import Tensor, nn

from verbgym.agents.ppo.base import Ppo
from verbgym.agents.protocol import MakeEnvs, Tree
from verbgym.agents.settings import MontezumaPpoSettings
from verbgym.envs.errors import InputError
from verbgym.envs.montezuma.console import NUM_ACTIONS, X, Y
from verbgym.envs.montezuma.env import SHAPES

_CELL = 8  # pixels
_CELLS = 256 // _CELL


class RamFeatures(BaseFeaturesExtractor):
    """The bytes, and the player's x and y as coarse one-hot vectors."""

    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space, observation_space.shape[0] + 2 * _CELLS)

    def forward(self, ram: Tensor) -> Tensor:
        cells = nn.functional.one_hot(ram[:, X : Y + 1].long() // _CELL, _CELLS)
        return torch.cat([ram / 255, cells.flatten(1)], dim=1)


_POLICIES: dict[str, dict[str, Any]] = {
    "ram": {"features_extractor_class": RamFeatures},
    "pixels": {"features_extractor_class": NatureCNN},
}


class MontezumaPpo(Ppo):
    settings_type = MontezumaPpoSettings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        obs_type = self.settings.obs_type
        found = (
            self.env.single_observation_space
            if isinstance(self.env, VectorEnv)
            else self.env.observation_space
        )
        if found.shape != SHAPES[obs_type]:
            raise InputError(f'this agent needs a Montezuma env made with obs_type="{obs_type}"')
        self._options: dict[str, Any] = _POLICIES[obs_type] | {
            "optimizer_kwargs": {"eps": 1e-5, "fused": True}
        }
        # SB3 puts the channel first; with one channel, that only changes the shape.
        self._space = spaces.Box(0, 255, SHAPES[obs_type][::-1], np.uint8)
        policy = ActorCriticPolicy(self._space, spaces.Discrete(NUM_ACTIONS), lambda _: 0.0, **self._options)
        self.policy = policy.to(self.device)

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return int(self.act_batch(np.asarray(obs)[None], np.ones(1, bool), deterministic)[0])

    @torch.no_grad()
    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False) -> np.ndarray:
        batch = torch.as_tensor(obs, device=self.device).reshape(-1, *self._space.shape)
        logits = self.policy.get_distribution(batch).distribution.logits.cpu().numpy()  # type: ignore[union-attr]
        return (logits if deterministic else logits + self.rng.gumbel(size=logits.shape)).argmax(axis=1)

    def get_weights(self) -> Tree:
        return self.policy.state_dict()

    def set_weights(self, weights: Tree) -> None:
        self.policy.load_state_dict(weights)

    def training_envs(self, make_envs: MakeEnvs) -> VectorEnv:
        return make_envs(self.settings.envs, vector_kwargs={"autoreset_mode": AutoresetMode.SAME_STEP})

    def make_algorithm(self, **options: Any) -> PPO:
        algorithm = PPO(ActorCriticPolicy, policy_kwargs=self._options, **options)
        self.policy = algorithm.policy
        return algorithm

    def get_env_state(self) -> Tree:
        envs = self.envs.unwrapped
        return {"games": envs.call("get_state"), "steps": envs.get_attr("_elapsed_steps")}

    def set_env_state(self, state: Tree) -> None:
        envs = self.envs.unwrapped
        envs.set_attr("_elapsed_steps", state["steps"])
        for env, game in zip(envs.envs, state["games"], strict=True):
            env.unwrapped.set_state(game)
