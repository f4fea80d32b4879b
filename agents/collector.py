"""The one loop that plays episodes, for training, evaluation, export and watching."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from verbgym.agents.protocol import Agent, Tree, batch_of_one, takes_info
from verbgym.envs.snapshots import from_format_1, restore_envs, save_envs


@dataclass(frozen=True)
class Outcome:
    """An outcome says how one episode ended.

    If the env's `info` has no `score`, the points are the episode's return, and their maximum is nan. If it
    has no `is_success`, an episode is won when it terminates with its first and only reward.
    """

    env: int
    points: float
    max_points: float
    success: bool
    steps: int


@dataclass(frozen=True)
class Step:
    """This is one step of all the envs. Every array has a row for each env."""

    obs: Any
    info: dict[str, Any]
    actions: Any
    rewards: np.ndarray
    own_rewards: np.ndarray
    """The rewards without any shaping."""
    terminated: np.ndarray
    truncated: np.ndarray
    next_obs: Any
    """Where an episode has ended, this is its last observation."""
    next_info: dict[str, Any]
    moved: np.ndarray
    """Which envs took the action. The others were only reset, or their episodes are not wanted."""
    outcomes: list[Outcome]


class Collector:
    """A collector steps a single env, or a vector env with next-step autoreset, and keeps the score.

    Args:
        seed: With `options`, the arguments of the first reset.
        resumable: Whether `state_dict` will be called. If the envs or their wrappers cannot be saved, the
            collector then keeps every action, and resumes by playing them all again.
    """

    def __init__(
        self, envs: Any, seed: int | None, options: dict[str, Any] | None = None, resumable: bool = False
    ) -> None:
        self.envs: Any = _BatchOfOne(envs) if isinstance(envs, gym.Env) else envs
        self.info: dict[str, Any]
        self.obs, self.info = self.envs.reset(seed=seed, options=options)
        count = self.envs.num_envs
        self.returns, self.lengths = np.zeros(count), np.zeros(count, np.int64)
        self.ended = np.zeros(count, bool)
        """The envs whose next step is a reset, and ignores its action."""
        self._actions: list[np.ndarray] | None = [] if resumable and save_envs(envs) is None else None

    def ask(self, agent: Agent, deterministic: bool = False, wanted: np.ndarray | bool = True) -> Any:
        """Tell the agent where an episode begins, and return its actions for the `wanted` envs."""
        active = ~self.ended & wanted
        if (beginning := active & (self.lengths == 0)).any():
            agent.reset_batch(beginning)
        info = {"info": self.info} if takes_info(type(agent).act_batch) else {}
        return agent.act_batch(self.obs, active, deterministic, **info)

    def step(self, actions: Any, wanted: np.ndarray | bool = True) -> Step:
        """Take one action, an index or a command's text, in each env."""
        obs, info, moved = self.obs, self.info, ~self.ended & wanted
        self.obs, rewards, terminated, truncated, self.info = self.envs.step(actions)
        if self._actions is not None:
            self._actions.append(np.array(actions, np.int32))
        paid = np.asarray(self.info.get("env_reward", rewards))
        self.returns = (self.returns + paid) * moved
        self.lengths = (self.lengths + 1) * moved
        self.ended = terminated | truncated
        outcomes = [
            self._outcome(i, terminated[i] and paid[i] == self.returns[i] > 0)
            for i in np.flatnonzero(self.ended & moved).tolist()
        ]
        return Step(
            obs, info, actions, rewards, paid, terminated, truncated, self.obs, self.info, moved, outcomes
        )

    def state_dict(self) -> Tree:
        """Return what `load_state_dict` needs to continue the episodes."""
        if self._actions is not None:
            return {"actions": np.array(self._actions)}
        return {
            "envs": save_envs(self.envs),
            "returns": self.returns,
            "lengths": self.lengths,
            "ended": self.ended,
        }

    def load_state_dict(self, state: Tree) -> None:
        """Continue from a state. The collector must be new, and have the seed of the one that was saved."""
        for actions in state.get("actions", ()):
            self.step(actions.astype(np.int64))
        if "envs" in state:
            self.obs, self.info = restore_envs(self.envs, state["envs"])
            self.returns, self.lengths, self.ended = state["returns"], state["lengths"], state["ended"]

    def load_format_1(self, envs: Tree, shaping: Tree | None = None, ended: Any = False) -> None:
        """Continue from the states of the envs that a checkpoint of format 1 holds."""
        self.obs, self.info = restore_envs(self.envs, from_format_1(self.envs, envs, shaping))
        self.ended |= ended

    def _outcome(self, env: int, paid_only_at_the_end: bool) -> Outcome:
        def told(key: str, default: Any) -> Any:
            return self.info[key][env] if key in self.info else default

        points, most = float(told("score", self.returns[env])), float(told("max_score", np.nan))
        return Outcome(
            env, points, most, bool(told("is_success", paid_only_at_the_end)), int(self.lengths[env])
        )


def play(
    agent: Agent, envs: Any, tasks: Sequence[int | None], deterministic: bool = False, seed: int | None = None
) -> Iterator[Step]:
    """Play one episode of each task, as many at a time as the envs and the agent allow.

    Args:
        envs: A single env or a vector env.
        tasks: The `task` option of each episode's reset, or None for each if the env should choose.
        seed: Episode `i` is reset with `seed + i`.
    """
    single = isinstance(envs, gym.Env)
    count = 1 if single else envs.num_envs
    width = count if agent.plays_side_by_side else 1
    for start in range(0, len(tasks), width):
        chosen: list[Any] = list(tasks[start : start + width])
        task = chosen[0] if single else np.resize(chosen, count)
        options = None if chosen[0] is None else {"task": task}
        collector = Collector(envs, None if seed is None else seed + start, options)
        wanted = np.arange(count) < len(chosen)
        while wanted.any():
            yield collector.step(collector.ask(agent, deterministic, wanted), wanted)
            wanted = wanted & ~collector.ended


class _BatchOfOne:
    """A single env with the interface of a vector env. It leaves `info`'s values as they are."""

    num_envs = 1

    def __init__(self, env: gym.Env) -> None:
        self.env: Any = env
        self.ended = False

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._batched(*self.env.reset(seed=seed, options=options))

    def step(self, actions: Any) -> tuple[Any, ...]:
        if self.ended:
            (obs, info), signals = self.env.reset(), [0.0, False, False]
        else:
            obs, *signals, info = self.env.step(actions[0])
        self.ended = bool(signals[1] or signals[2])
        obs, info = self._batched(obs, info)
        return obs, *(np.array([signal]) for signal in signals), info

    @staticmethod
    def _batched(obs: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        return batch_of_one(obs), {key: [value] for key, value in info.items()}
