"""The two agents that bound a level's scores."""

from typing import Any

import numpy as np

from verbgym.agents.protocol import Agent


class RandomAgent(Agent):
    """Picks any available action."""

    samples = True

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return int(self.rng.integers(obs["action_mask"].sum()))

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False) -> np.ndarray:
        return self.rng.integers(obs["action_mask"].sum(axis=1))


class Expert(Agent):
    """Asks its env, so it plays that env only."""

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return self.env.unwrapped.expert_action()  # type: ignore[union-attr]

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False) -> np.ndarray:
        return self.env.unwrapped.expert_action()  # type: ignore[union-attr]
