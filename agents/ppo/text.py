"""The `ppo` agent of the text envs: sb3-contrib's masked PPO on the native vector env."""

import math
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.neural import NeuralAgent
from verbgym.agents.ppo.policy import ActorCritic, CandidatePolicy
from verbgym.agents.protocol import MakeEnvs, Report, Tree
from verbgym.agents.settings import PpoSettings
from verbgym.wrappers.sb3 import SB3VecEnv

_METRICS = ("value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class TextPpo(NeuralAgent):
    settings_type = PpoSettings
    samples = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.model["scorer"] = ActorCritic(self.settings, self.vocabulary).to(self.device)

    def preferences(self, batch: Batch) -> Tensor:
        return batch.pad(self.model["scorer"](batch)[0], -math.inf)

    def start_training(self, make_envs: MakeEnvs) -> None:
        settings = self.settings
        self.envs = SB3VecEnv(make_envs(settings.envs, autoreset_mode="SameStep"))
        self.ppo = MaskablePPO(
            CandidatePolicy,
            self.envs,
            learning_rate=settings.learning_rate,
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            ent_coef=settings.entropy_weight,
            policy_kwargs={"vocabulary": self.vocabulary, "settings": settings},
            seed=int(self.rng.integers(2**31)),
            device=self.device,
        )
        self.ppo.set_logger(Logger(None, []))
        self.policy: Any = self.ppo.policy
        self.model["scorer"] = self.policy.scorer

    def train_step(self, progress: float) -> Report:
        """One rollout, and PPO's epochs over it."""
        settings, ended = self.settings, []

        def note_endings(variables: dict[str, Any], _: Any) -> bool:
            ended.extend(info for info in variables["infos"] if "episode" in info)
            return True

        rate = settings.learning_rate + (settings.final_learning_rate - settings.learning_rate) * progress
        self.ppo.lr_schedule = lambda _: rate
        steps = settings.envs * settings.rollout_steps
        self.ppo.learn(steps, note_endings, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        metrics = {name: float(self.ppo.logger.name_to_value[f"train/{name}"]) for name in _METRICS}
        return Report(
            steps, [info["score"] for info in ended], sum(info["is_success"] for info in ended), metrics
        )

    def get_checkpoint(self) -> Tree:
        return {
            "weights": self.get_weights(),
            "optimizer": self.policy.optimizer.state_dict(),
            "envs": self.envs.envs.unwrapped.get_state(),  # type: ignore[attr-defined]
            "starts": self.ppo._last_episode_starts,
            "rngs": [rng.bit_generator.state for rng in (self.rng, self.policy.rng)],
            # SB3 samples and shuffles with the global generators.
            "torch_rng": torch.get_rng_state(),
            "numpy_rng": np.random.get_state(legacy=False),  # noqa: NPY002
        }

    def set_checkpoint(self, checkpoint: Tree) -> None:
        self.set_weights(checkpoint["weights"])
        self.policy.optimizer.load_state_dict(checkpoint["optimizer"])
        self.ppo._last_obs = self.envs.envs.unwrapped.set_state(checkpoint["envs"])[0]  # type: ignore[attr-defined]
        self.ppo._last_episode_starts = checkpoint["starts"]
        self.rng.bit_generator.state, self.policy.rng.bit_generator.state = checkpoint["rngs"]
        torch.set_rng_state(checkpoint["torch_rng"])
        np.random.set_state(checkpoint["numpy_rng"])  # noqa: NPY002
