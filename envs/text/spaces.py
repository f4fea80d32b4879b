"""The observation space, and action spaces whose bare `sample()` picks an available action."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from verbgym.envs.text.tasks import TaskSet
from verbgym.envs.wrapping import layers


def observation_space(tasks: TaskSet, action_length: int) -> spaces.Dict:
    """Return the space of the arrays that hold any state of these tasks."""

    def symbols(*shape: int) -> spaces.Box:
        return spaces.Box(0, len(tasks.vocabulary) - 1, shape, np.int16)

    return spaces.Dict(
        {
            "instruction": symbols(tasks.instructions.shape[1]),
            "triplets": symbols(tasks.max_triplets, 3),
            "actions": symbols(tasks.max_actions, action_length),
            "action_mask": spaces.MultiBinary(tasks.max_actions),
        }
    )


class AvailableActions(spaces.Discrete):
    """This space samples only the first `available` actions, a count that the env keeps current.

    It holds no env, because agents pickle it.
    """

    def __init__(self, n: int, **kwargs: Any) -> None:
        super().__init__(n, **kwargs)
        self.available = int(n)

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        if mask is None and probability is None:
            return np.int64(self.np_random.random() * self.available)
        return super().sample(mask, probability)

    def __getstate__(self) -> dict[str, Any]:
        """No env updates a copy of the space alone, so that copy samples from all actions."""
        return {**vars(self), "available": int(self.n)}


def unshare(env: Any, caller: Any) -> None:
    """Give `env` a new action space if `caller` is a vector env that uses the old one for all its envs.

    Gymnasium's and Stable-Baselines3's take their first env's. Left alone, it samples from all actions.
    """
    if getattr(caller, "num_envs", 1) > 1:
        shared = getattr(caller, "single_action_space", None) or getattr(caller, "action_space", None)
        if isinstance(shared, AvailableActions) and env.action_space is shared:
            owner = next(layer for layer in layers(env) if layer.action_space is shared)
            owner.action_space, shared.available = copy.deepcopy(shared), int(shared.n)


class BatchedAvailableActions(spaces.MultiDiscrete):
    """This is `AvailableActions` for a vector env, with a count for each env."""

    def __init__(self, nvec: Any, **kwargs: Any) -> None:
        super().__init__(nvec, **kwargs)
        self.available = self.nvec

    def sample(self, mask: Any = None, probability: Any = None) -> np.ndarray:
        if mask is None and probability is None:
            return (self.np_random.random(self.shape) * self.available).astype(np.int64)
        return super().sample(mask, probability)
