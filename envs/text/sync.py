"""A vector env of single text envs, for when they have wrappers and the native one cannot run them."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import SyncVectorEnv
from gymnasium.vector.utils import iterate


class SyncTextEnvs(SyncVectorEnv):
    """This sync vector env offers the symbols, the expert and the choice of tasks, as the native one does."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._members = list(self.envs)
        self._games: list[Any] = [env.unwrapped for env in self.envs]
        first = self._games[0]
        self.vocabulary, self.num_tasks, self.splits = first.vocabulary, first.num_tasks, first.splits
        self.task_keys = first.task_keys

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        """Start new episodes. `options` may hold `task` (one, or one for each env) and `reset_mask`."""
        options = dict(options or {})
        if "task" in options:
            tasks = np.broadcast_to(options.pop("task"), self.num_envs).tolist()
            self.envs = list(map(_OnTask, self._members, tasks))  # type: ignore[arg-type]
        else:
            self.envs = self._members
        try:
            return super().reset(seed=seed, options=options or None)
        finally:
            self.envs = list(self._members)

    def pause(self, env: int) -> None:
        """Spend no more time on one env until the next `reset`. It repeats its observation, with no info."""
        self.envs[env] = _Paused(self._env_obs[env])  # type: ignore[call-overload]

    def close_extras(self, **kwargs: Any) -> None:
        self.envs = self._members
        super().close_extras(**kwargs)

    def decode(self, obs: Any) -> Any:
        """Return the strings of one observation, or a list of them for a batch."""
        if np.ndim(obs["instruction"]) == 1:
            return self._games[0].decode(obs)
        return list(map(self.decode, iterate(self.observation_space, obs)))

    def action_masks(self) -> np.ndarray:
        """Return, for each env, which indices are available."""
        return np.array([game.action_masks() for game in self._games])

    def expert_action(self) -> np.ndarray:
        """Return, for each env, the index of an action on the way to a win."""
        idle = self._autoreset_envs | [isinstance(env, _Paused) for env in self.envs]
        return np.array([0 if idle[i] else game.expert_action() for i, game in enumerate(self._games)])


class _Paused(NamedTuple):
    obs: Any

    def reset(self) -> Any:
        return self.obs, {}

    def step(self, action: Any) -> Any:
        return self.obs, 0.0, False, False, {}


class _OnTask(NamedTuple):
    """Stands in for an env during a reset, since Gymnasium gives all envs the same options."""

    env: gym.Env
    task: int

    def reset(self, *, seed: int | None, options: dict[str, Any] | None) -> Any:
        return self.env.reset(seed=seed, options={**(options or {}), "task": self.task})
