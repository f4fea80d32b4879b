"""The two agents that bound a level's scores."""

from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Discrete
from gymnasium.vector import VectorEnv

from verbgym.agents.protocol import Agent, batch_of_one
from verbgym.envs.errors import InputError
from verbgym.envs.text.protocol import TextEnvironment


class RandomAgent(Agent):
    """This agent picks any available action, each with the same probability."""

    samples = True

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return int(self.act_batch(batch_of_one(obs), np.ones(1, bool))[0])

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False, info: Any = None) -> Any:
        shown = obs if isinstance(obs, dict) and "action_mask" in obs else info or {}
        if "action_mask" in shown:
            before = np.asarray(shown["action_mask"]).cumsum(axis=1)
            return (before > self.rng.integers(before[:, -1].clip(1))[:, None]).argmax(axis=1)
        space = self.env.single_action_space if isinstance(self.env, VectorEnv) else self.env.action_space
        if not isinstance(space, Discrete):
            raise InputError(f"the random agent needs a Discrete action space, not {space}")
        return space.start + self.rng.integers(space.n, size=len(active))


class Expert(Agent):
    """This agent asks its env for the expert's action, so it can play only that env."""

    def __init__(self, settings: Any, env: Env | VectorEnv, seed: int = 0, device: str = "cpu") -> None:
        super().__init__(settings, env, seed, device)
        if not isinstance(env.unwrapped, TextEnvironment):
            raise InputError("only the text envs have an expert")

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return self.env.unwrapped.expert_action()  # type: ignore[union-attr]

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False, info: Any = None) -> Any:
        return np.atleast_1d(self.act(obs))
