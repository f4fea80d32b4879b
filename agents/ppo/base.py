"""What PPO does on every env: Stable-Baselines3's training, one rollout at a time, and its checkpoints."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from stable_baselines3.common.logger import Logger

from verbgym.agents.neural import NAN_OUTPUT
from verbgym.agents.protocol import Agent, MakeEnvs, Report, Tree
from verbgym.agents.settings import between
from verbgym.envs.errors import InputError
from verbgym.wrappers.sb3 import SB3VecEnv

_METRICS = ("value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class Ppo(Agent):
    samples = True

    @abstractmethod
    def training_envs(self, make_envs: MakeEnvs) -> VectorEnv:
        """They must reset within the step."""

    @abstractmethod
    def make_algorithm(self, **options: Any) -> Any:
        """SB3's algorithm, with these options and a policy whose weights are also the agent's."""

    @abstractmethod
    def get_env_state(self) -> Tree: ...

    @abstractmethod
    def set_env_state(self, state: Tree) -> None: ...

    def start_training(self, make_envs: MakeEnvs) -> None:
        settings = self.settings
        if settings.envs * settings.rollout_steps % settings.batch_size == 1:
            raise InputError("envs × rollout_steps leaves a last batch of one step; change batch_size")
        self.envs: Any = self.training_envs(make_envs)
        self.ppo = self.make_algorithm(
            env=SB3VecEnv(self.envs),
            learning_rate=settings.learning_rate,
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            ent_coef=settings.entropy_weight,
            seed=int(self.rng.integers(2**31)),
            device=self.device,
        )
        self.ppo.set_logger(Logger(None, []))

    def train_step(self, progress: float) -> Report:
        """One rollout, and PPO's epochs over it."""
        settings = self.settings
        ended: list[dict[str, Any]] = []

        def note_endings(variables: dict[str, Any], _: Any) -> bool:
            ended.extend(info for info in variables["infos"] if "episode" in info)
            return True

        rate = between(settings.learning_rate, settings.final_learning_rate, progress)
        self.ppo.lr_schedule = lambda _: rate
        steps = settings.envs * settings.rollout_steps
        try:
            self.ppo.learn(steps, note_endings, log_interval=None, reset_num_timesteps=False)
        except ValueError as error:  # torch's distributions refuse NaN before any loss is reported
            if "nan" not in str(error):
                raise
            raise InputError(NAN_OUTPUT) from error
        metrics = {name: float(self.ppo.logger.name_to_value[f"train/{name}"]) for name in _METRICS}
        return Report(
            steps, [info["score"] for info in ended], sum(info["is_success"] for info in ended), metrics
        )

    def final_metrics(self) -> dict[str, Any]:
        """The successes of the last policy, frozen, as its training episodes go on."""
        envs, obs, successes = self.ppo.env, self.ppo._last_obs, 0
        for done in range(0, self.settings.final_steps, envs.num_envs):
            obs, _, _, infos = envs.step(self.ppo.predict(obs)[0])
            successes += sum(bool(info["is_success"]) for info in infos[: self.settings.final_steps - done])
        return {"final_successes": successes}

    def get_checkpoint(self) -> Tree:
        return {
            "weights": self.get_weights(),
            "optimizer": self.ppo.policy.optimizer.state_dict(),
            "envs": self.get_env_state(),
            "obs": self.ppo._last_obs,
            "starts": self.ppo._last_episode_starts,
            "rng": self.rng.bit_generator.state,
            # SB3 samples and shuffles with the global generators.
            "torch_rng": torch.get_rng_state(),
            "numpy_rng": np.random.get_state(legacy=False),  # noqa: NPY002
        }

    def set_checkpoint(self, checkpoint: Tree) -> None:
        self.set_weights(checkpoint["weights"])
        self.ppo.policy.optimizer.load_state_dict(checkpoint["optimizer"])
        obs = self.ppo.env.reset()  # Gymnasium's wrappers refuse a step before it
        if isinstance(obs, dict):
            obs = checkpoint["obs"]
        else:
            obs[:] = checkpoint["obs"]  # in SB3's memory layout, which decides how a convolution rounds
        self.set_env_state(checkpoint["envs"])
        self.ppo._last_obs, self.ppo._last_episode_starts = obs, checkpoint["starts"]
        self.rng.bit_generator.state = checkpoint["rng"]
        torch.set_rng_state(checkpoint["torch_rng"])
        np.random.set_state(checkpoint["numpy_rng"])  # noqa: NPY002
