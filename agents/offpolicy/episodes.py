"""Episodes, and the loop that collects them from a vector env."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verbgym.agents.batch import Batch, State
from verbgym.agents.offpolicy.receipts import Receipts
from verbgym.agents.protocol import Tree


@dataclass
class Episode:
    """Once it has ended, it has one more state than actions."""

    states: list[State] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    random: list[bool] = field(default_factory=list)
    """Whether each action was exploration, and not the agent's choice."""
    receipts: bytes = b""
    terminated: bool = False
    points: float = 0.0
    success: bool = False

    def to_tree(self) -> Tree:
        return {**vars(self), "states": pack_states(self.states)}

    @classmethod
    def from_tree(cls, tree: Tree) -> "Episode":
        return cls(**{**tree, "states": unpack_states(tree["states"])})


def pack_states(states: Sequence[State]) -> Tree:
    """For a checkpoint. Equal parts are stored once."""
    numbers: dict[bytes, int] = {}
    parts = [numbers.setdefault(part, len(numbers)) for state in states for part in state[:3]]
    counts = [state.action_count for state in states]
    return {
        "distinct": list(numbers),
        "parts": np.array(parts, np.int32),
        "counts": np.array(counts, np.int32),
    }


def unpack_states(tree: Tree) -> list[State]:
    parts = map(tree["distinct"].__getitem__, tree["parts"].tolist())
    return list(map(State, parts, parts, parts, tree["counts"].tolist()))


class Rollout:
    """The env must reset on the step after an ending, so that every final observation is seen."""

    def __init__(self, envs: Any, seed: int, receipts: Receipts | None = None) -> None:
        self.envs, self.receipts = envs, receipts
        self.running = [Episode() for _ in range(envs.num_envs)]
        self._observe(envs.reset(seed=seed)[0])

    def step(self, actions: np.ndarray, random: np.ndarray) -> tuple[int, list[Episode]]:
        """Return how many envs took a step rather than reset, and the episodes that ended."""
        obs, rewards, terminated, truncated, info = self.envs.step(actions)
        moves = zip(self.running, actions.tolist(), random.tolist(), rewards.tolist(), strict=True)
        steps = 0
        for episode, action, at_random, reward in moves:
            if episode.states:
                episode.actions.append(action)
                episode.random.append(at_random)
                episode.rewards.append(reward)
                if reward > 0 and self.receipts:
                    episode.receipts += self.receipts.issue(episode.states[-1], action)
                steps += 1
        self._observe(obs)

        ended = []
        for i in np.flatnonzero(terminated | truncated).tolist():
            episode, self.running[i] = self.running[i], Episode()
            episode.terminated = bool(terminated[i])
            episode.points, episode.success = float(info["score"][i]), bool(info["is_success"][i])
            ended.append(episode)
        return steps, ended

    def _observe(self, obs: Any) -> None:
        self.states = Batch.from_obs(obs).states()
        for i, episode in enumerate(self.running):
            if self.receipts:
                self.states[i] = self.receipts.attach(self.states[i], episode.receipts)
            episode.states.append(self.states[i])

    @property
    def batch(self) -> Batch:
        """The observations to act on."""
        return Batch.from_states(self.states)

    def state_dict(self) -> Tree:
        running = [episode.to_tree() for episode in self.running]
        return {
            "envs": self.envs.unwrapped.get_state(),
            "states": pack_states(self.states),
            "running": running,
        }

    def load_state_dict(self, state: Tree) -> None:
        self.envs.unwrapped.set_state(state["envs"])
        self.states = unpack_states(state["states"])
        self.running = [Episode.from_tree(tree) for tree in state["running"]]
