"""The native vector env of every text domain: one kernel call steps all episodes."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.registration import horizon_of
from verbgym.envs.snapshots import Seen, Snapshot
from verbgym.envs.text.base import METADATA, TextEnvBase
from verbgym.envs.text.engine import Observation
from verbgym.envs.text.kernels import PLAYING, SKIP, WON
from verbgym.envs.text.spaces import BatchedAvailableActions, observation_space

ALL = slice(None)


def _check_count(what: str, value: Any) -> None:
    if not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{what} must be a whole number of at least 1, not {value!r}")


def _with_masks(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    return info | {f"_{key}": present.copy() for key in info}


class TextVectorEnv(TextEnvBase, VectorEnv):
    """This is the native vector env that `gym.make_vec` gives.

    It plays the same episodes as a `SyncVectorEnv` with the same seed, but its `info` has no strings.

    Besides `num_envs`, `max_episode_steps` and `autoreset_mode`, it takes the arguments of `TextEnvBase`.

    Example:
        >>> import gymnasium as gym
        >>> envs = gym.make_vec("verbgym.envs:TextWorldCooking-D2-v0", num_envs=4)
        >>> obs, info = envs.reset(options={"task": [0, 1, 2, 3]})
        >>> obs, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
        >>> info["task"].tolist()
        [0, 1, 2, 3]
    """

    action_space: BatchedAvailableActions

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **kwargs: Any,
    ) -> None:
        if max_episode_steps is None:
            max_episode_steps = horizon_of(kwargs["domain"], kwargs["level"])
        _check_count("num_envs", num_envs)
        if max_episode_steps != -1:  # no limit, as in gym.make
            _check_count("max_episode_steps", max_episode_steps)
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        super().__init__(num_envs, **kwargs)
        self.num_envs = num_envs
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**copy.deepcopy(METADATA), "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = observation_space(self._tasks, self._domain.action_length)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.single_action_space = spaces.Discrete(self._tasks.max_actions)
        self.action_space = BatchedAvailableActions(np.full(num_envs, self._tasks.max_actions))
        self._horizon = np.inf if max_episode_steps == -1 else max_episode_steps
        self._rngs = [seeding.np_random()[0] for _ in range(num_envs)]
        self._ended, self._everyone = np.zeros(num_envs, bool), np.ones(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start new episodes. `options` may hold `task` (one, or one for each env) and `reset_mask`."""
        options = options or {}
        for option in options:
            check_choice("reset option", option, ["task", "reset_mask"])
        chosen = self._for_each_env("reset_mask", options.get("reset_mask", True)).astype(bool)
        if not chosen.all():
            self._require_reset()
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        for slot, own_seed in enumerate(self._for_each_env("seed", seed).tolist()):
            if own_seed is not None and chosen[slot]:
                self._rngs[slot] = seeding.np_random(own_seed)[0]
        if "task" in options:
            tasks = [self._check_task(task) for task in self._for_each_env("task", options["task"]).tolist()]
            self._engine.start(np.where(chosen, tasks, SKIP))
        else:
            self._engine.start(self._draw_tasks(chosen))
        self._started = True
        self._ended = self._ended & ~chosen
        return self._observe(), self._info(chosen)

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Run one action, given by its index or its text, in each env."""
        self._require_reset()
        choices = self._choices(actions)
        if not np.count_nonzero(self._ended):
            self._engine.step(choices)
        elif self.autoreset_mode is not AutoresetMode.DISABLED:
            self._engine.start(self._draw_tasks(self._ended), choices)
        else:
            raise InputError('autoreset is disabled: call reset(options={"reset_mask": ...}) on ended envs')

        episodes = self._engine.episodes
        rewards = episodes["won" if self._sparse else "gain"].astype(np.float64)
        terminated, truncated = self._endings()
        self._ended = terminated | truncated
        final = self._reset_ended() if self.autoreset_mode is AutoresetMode.SAME_STEP else {}
        return self._observe(), rewards, terminated, truncated, self._info() | final

    def _endings(self) -> tuple[np.ndarray, np.ndarray]:
        episodes = self._engine.episodes
        return episodes["outcome"] != PLAYING, episodes["steps"] >= self._horizon

    def _for_each_env(self, what: str, value: Any) -> np.ndarray:
        if np.shape(value) not in [(), (self.num_envs,)]:
            raise InputError(f"{what} must be one value, or one for each of the {self.num_envs} envs")
        return np.broadcast_to(np.array(value, object), self.num_envs)

    def _draw_tasks(self, chosen: np.ndarray) -> np.ndarray:
        tasks = np.full(self.num_envs, SKIP)
        for slot in chosen.nonzero()[0].tolist():
            tasks[slot] = self._draw_task(self._rngs[slot])
        return tasks

    def _choices(self, actions: Any) -> np.ndarray:
        given = actions if isinstance(actions, np.ndarray) else np.array(actions, object)
        if given.shape != (self.num_envs,):
            raise InputError(f"expected {self.num_envs} actions, one for each env; got shape {given.shape}")
        if given.dtype.kind in "iu" and not self._strict:
            choices = given.astype(np.int64)
            if choices.view(np.uint64).max() < self._tasks.max_actions:  # negatives wrap round to huge
                return choices
        return np.array([SKIP if self._ended[i] else self._index(i, given[i]) for i in range(self.num_envs)])

    def _reset_ended(self) -> dict[str, Any]:
        """Reset within the step, and give the last observation and info of the episodes that ended."""
        ended, self._ended = self._ended, np.zeros(self.num_envs, bool)
        if not ended.any():
            return {}
        final_obs = np.full(self.num_envs, None)
        for slot in ended.nonzero()[0].tolist():
            final_obs[slot] = self._engine.observe(slot)
        final_info = self._info(ended)
        self._engine.start(self._draw_tasks(ended))
        return _with_masks({"final_obs": final_obs, "final_info": final_info}, ended)

    def _observe(self) -> Observation:
        self.action_space.available = self._engine.episodes["actions"].copy()
        return self._engine.observe(ALL)

    def _info(self, present: np.ndarray | None = None) -> dict[str, Any]:
        """As in Gymnasium's vector envs, the envs that are not `present` have zeros."""
        episodes = self._engine.episodes
        tasks = episodes["task"].astype(np.int64)
        info = {
            "action_mask": self._engine.masks.copy(),
            "score": episodes["score"].astype(np.float64),
            "max_score": self._tasks.max_scores[tasks],
            "is_success": episodes["outcome"] == WON,
            "invalid_action": episodes["invalid"].astype(bool),
            "task": tasks,
        }
        if present is None:
            return _with_masks(info, self._everyone)
        for values in info.values():
            values[~present] = 0
        return _with_masks(info, present)

    def decode(self, obs: Mapping[str, np.ndarray]) -> Any:
        """Return the strings of one observation, or a list of them for a batch."""
        if np.ndim(obs["instruction"]) == 1:
            return self.decoder.decode(obs)
        return [self.decode(dict(zip(obs, rows, strict=True))) for rows in zip(*obs.values(), strict=True)]

    def action_masks(self) -> np.ndarray:
        """Return a Boolean array that says, for each env, which action indices are available."""
        return self._engine.masks.astype(bool)

    def expert_action(self) -> np.ndarray:
        """Return, for each env, the index of an action on the way to a win."""
        return np.array([self._expert_action(slot) for slot in range(self.num_envs)])

    def load_part(self, part: Snapshot, obs: Any, info: dict[str, Any]) -> Seen:
        self._load(part)
        self._ended = np.logical_or(*self._endings())
        return self._observe(), self._info()

    def _generators(self) -> list[np.random.Generator]:
        return self._rngs

    def render(self) -> Any:
        """Return each env's world as text or as an RGB array, as `render_mode` says."""
        return None if self.render_mode is None else tuple(map(self._frame, range(self.num_envs)))

    def close_extras(self, **kwargs: Any) -> None:
        self._engine.close()
