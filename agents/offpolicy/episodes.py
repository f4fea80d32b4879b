"""Episodes, as the replay stores them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from verbgym.agents.batch import Batch, State
from verbgym.agents.bonuses import Bonuses
from verbgym.agents.collector import Collector
from verbgym.agents.offpolicy.receipts import Receipts
from verbgym.agents.policy import env_indices
from verbgym.agents.protocol import Tree
from verbgym.agents.settings import BonusSettings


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
    """Return the states that `pack_states` stored."""
    parts = map(tree["distinct"].__getitem__, tree["parts"].tolist())
    return list(map(State, parts, parts, parts, tree["counts"].tolist()))


class Rollout:
    """Turns the steps of a collector into episodes."""

    def __init__(
        self, envs: Any, seed: int, receipts: Receipts | None = None, bonuses: BonusSettings | None = None
    ) -> None:
        self.collector, self.receipts = Collector(envs, seed, resumable=True), receipts
        self.bonuses = Bonuses(bonuses or BonusSettings(), envs)
        self.running = [Episode() for _ in range(envs.num_envs)]
        self._observe()

    def step(self, actions: np.ndarray, random: np.ndarray) -> tuple[int, list[Episode]]:
        """Return how many envs took a step rather than reset, and the episodes that ended."""
        step = self.collector.step(env_indices(self.collector.obs, actions))
        rewards = self.bonuses.rewards(step)
        moves = zip(self.running, actions.tolist(), random.tolist(), rewards.tolist(), strict=True)
        for episode, action, at_random, reward in compress(moves, step.moved.tolist()):
            episode.actions.append(action)
            episode.random.append(at_random)
            episode.rewards.append(reward)
        if self.receipts:
            for i in np.flatnonzero(step.moved & (step.own_rewards > 0)).tolist():
                self.running[i].receipts += self.receipts.issue(self.states[i], actions[i])
        self._observe()

        ended = []
        for outcome in step.outcomes:
            episode, self.running[outcome.env] = self.running[outcome.env], Episode()
            episode.terminated = bool(step.terminated[outcome.env])
            episode.points, episode.success = outcome.points, outcome.success
            ended.append(episode)
        return int(step.moved.sum()), ended

    def _observe(self) -> None:
        self.states: list[State] = Batch.from_obs(self.collector.obs).states()
        for i, episode in enumerate(self.running):
            if self.receipts:
                self.states[i] = self.receipts.attach(self.states[i], episode.receipts)
            episode.states.append(self.states[i])

    def state_dict(self) -> Tree:
        running = [episode.to_tree() for episode in self.running]
        return {"collector": self.collector.state_dict(), "running": running, **self.bonuses.state_dict()}

    def load_state_dict(self, state: Tree) -> None:
        running = [Episode.from_tree(tree) for tree in state["running"]]
        self.bonuses.load_state_dict(state)
        if "collector" in state:
            self.collector.load_state_dict(state["collector"])
        else:
            self.collector.load_format_1(state["envs"], ended=[not episode.states for episode in running])
        self.running = [Episode(receipts=episode.receipts) for episode in running]
        self._observe()
        for i, (saved, ended) in enumerate(zip(running, self.collector.ended, strict=True)):
            # An env that does not repeat itself from its seed is elsewhere now, and gets a new episode.
            if ended or saved.states[-1:] == self.states[i : i + 1]:
                self.running[i] = Episode() if ended else saved
