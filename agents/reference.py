"""The two agents that bound a level's scores."""

from typing import Any

import numpy as np

from verbgym.agents.protocol import Agent
from verbgym.envs.errors import InputError


class RandomAgent(Agent):
    """Picks any available action."""

    samples = True

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return int(self.rng.integers(self._available(obs)))

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False) -> np.ndarray:
        return self.rng.integers(self._available(obs), size=len(active))

    def _available(self, obs: Any) -> Any:
        if isinstance(obs, dict):
            return obs["action_mask"].sum(axis=-1)
        space: Any = getattr(self.env, "single_action_space", self.env.action_space)
        return space.n


class Expert(Agent):
    """Asks its env, so it plays that env only."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not hasattr(self.env.unwrapped, "expert_action"):
            raise InputError("only the text envs have an expert")

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return self.env.unwrapped.expert_action()  # type: ignore[union-attr]

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False) -> np.ndarray:
        return np.atleast_1d(self.act(obs))
