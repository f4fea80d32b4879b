"""Prioritised n-step replay (Schaul et al., 2016)."""

from dataclasses import dataclass

import numpy as np

from verbgym.agents.batch import State
from verbgym.agents.offpolicy.episodes import Episode, pack_states, unpack_states
from verbgym.agents.offpolicy.settings import ReplaySettings
from verbgym.agents.protocol import Tree
from verbgym.envs.jit import kernel

_LEAST_ERROR = 1e-3  # so that every step can be drawn again


@dataclass(frozen=True)
class Sample:
    """B transitions."""

    slots: np.ndarray  # (B,)
    states: list[State]
    actions: np.ndarray  # (B,)
    returns: np.ndarray  # (B,): the discounted rewards of the next n steps
    discounts: np.ndarray  # (B,): γ^n, or 0 after a win or a loss
    next_states: list[State]
    weights: np.ndarray  # (B,): importance weights, 1 at most


class Replay:
    """A ring of whole episodes. An episode's last observation takes a slot too, but is never drawn."""

    def __init__(self, settings: ReplaySettings) -> None:
        self.settings = settings
        self.capacity = capacity = settings.replay_size
        self.states: list[State] = []
        self.actions = np.zeros(capacity, np.int32)
        self.rewards = np.zeros(capacity, np.float32)
        self.random = np.zeros(capacity, bool)
        self.steps_left = np.zeros(capacity, np.int32)
        self.terminated = np.zeros(capacity, bool)
        self.tree = np.zeros(2 << (capacity - 1).bit_length())  # sums of priorities; leaves in the upper half
        self.cursor, self.top_priority = 0, 1.0
        self.step_count, self.reward_sum = 0, 0.0

    @property
    def mean_reward(self) -> float:
        return self.reward_sum / max(self.step_count, 1)

    def add(self, episode: Episode) -> None:
        length = len(episode.actions)
        slots = (self.cursor + np.arange(length + 1)) % self.capacity
        self.cursor = (self.cursor + length + 1) % self.capacity
        self.step_count += length - int(np.count_nonzero(self.steps_left[slots]))
        self.reward_sum += sum(episode.rewards) - float(self.rewards[slots].sum())
        self.actions[slots], self.rewards[slots] = [*episode.actions, 0], [*episode.rewards, 0]
        self.random[slots] = [*episode.random, False]
        self.steps_left[slots], self.terminated[slots] = np.arange(length, -1, -1), episode.terminated
        _set_priorities(self.tree, slots, self.top_priority * (self.steps_left[slots] > 0))

        share = {}.setdefault  # type: ignore[var-annotated]  # most steps repeat parts of an earlier one
        for slot, (text, triplets, actions, count) in zip(slots.tolist(), episode.states, strict=True):
            state = State(share(text, text), share(triplets, triplets), share(actions, actions), count)
            self.states[slot : slot + 1] = [state]

    def sample(self, size: int, rng: np.random.Generator, beta: float = 1.0) -> Sample:
        gamma, ahead = self.settings.gamma, np.arange(self.settings.max_n_step)
        slots = _find_slots(self.tree, (np.arange(size) + rng.random(size)) / size * self.tree[1])
        window = (slots[:, None] + ahead) % self.capacity
        if self.settings.cut_returns:  # as in Watkins's Q(λ)
            n = 1 + (~self.random[window[:, 1:]]).cumprod(axis=1).sum(axis=1)
        else:
            n = rng.integers(1, len(ahead) + 1, size)
        n = np.minimum(n, self.steps_left[slots])
        rewards = self.rewards[window] * (ahead < n[:, None])
        ended = self.terminated[slots] & (n == self.steps_left[slots])
        weights = self.tree[len(self.tree) // 2 + slots] ** -beta
        return Sample(
            slots=slots,
            states=self._states(slots),
            actions=self.actions[slots].astype(np.int64),
            returns=(rewards @ gamma**ahead).astype(np.float32),
            discounts=(gamma**n * ~ended).astype(np.float32),
            next_states=self._states((slots + n) % self.capacity),
            weights=(weights / weights.max()).astype(np.float32),
        )

    def set_errors(self, slots: np.ndarray, errors: np.ndarray) -> None:
        priorities = (np.abs(errors).astype(np.float64) + _LEAST_ERROR) ** self.settings.priority_exponent
        if np.isfinite(priorities).all():  # the run stops on a loss that is not; the tree must stay sound
            _set_priorities(self.tree, slots, priorities)
            self.top_priority = max(self.top_priority, float(priorities.max()))

    def _states(self, slots: np.ndarray) -> list[State]:
        return [self.states[slot] for slot in slots.tolist()]

    def state_dict(self) -> Tree:
        return {**vars(self), "settings": None, "states": pack_states(self.states)}

    def load_state_dict(self, state: Tree) -> None:
        vars(self).update(state, settings=self.settings, states=unpack_states(state["states"]))


@kernel
def _set_priorities(tree: np.ndarray, slots: np.ndarray, priorities: np.ndarray) -> None:
    for i, slot in enumerate(slots):
        node = len(tree) // 2 + slot
        tree[node] = priorities[i]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def _find_slots(tree: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """The slot at which the running sum of priorities passes each mass."""
    slots = np.empty(len(masses), np.int64)
    for i, mass in enumerate(masses):
        node = 1
        while node < len(tree) // 2:
            node *= 2
            if mass >= tree[node] and tree[node + 1] > 0:  # rounding must not lead to an empty slot
                mass -= tree[node]
                node += 1
        slots[i] = node - len(tree) // 2
    return slots
