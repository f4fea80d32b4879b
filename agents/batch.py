"""Observations without their padding: what the replay stores and the networks read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor


class State(NamedTuple):
    """A state is one observation, as the bytes of its int16 rows."""

    instruction: bytes
    triplets: bytes
    actions: bytes
    action_count: int


@dataclass(frozen=True)
class Batch:
    """A batch holds B observations, with their triplets and their available actions laid end to end."""

    instructions: np.ndarray  # (B, L) int16; 0 pads
    triplets: np.ndarray  # (all triplets, 3) int16
    triplet_counts: np.ndarray  # (B,)
    actions: np.ndarray  # (all actions, K) int16; 0 pads
    action_counts: np.ndarray  # (B,)

    @classmethod
    def from_obs(cls, obs: Mapping[str, np.ndarray]) -> Self:
        """Make a batch from the observation of a vector env, or of a single env."""
        instructions = np.atleast_2d(np.asarray(obs["instruction"], np.int16))
        triplets, actions = (np.asarray(obs[key], np.int16) for key in ("triplets", "actions"))
        triplets, actions = (rows.reshape(-1, rows.shape[-1]) for rows in (triplets, actions))
        in_use, available = triplets[:, 0] != 0, np.ravel(obs["action_mask"]) != 0
        return cls(
            instructions=instructions,
            triplets=triplets.compress(in_use, axis=0),
            triplet_counts=in_use.reshape(len(instructions), -1).sum(axis=1),
            actions=actions.compress(available, axis=0),
            action_counts=available.reshape(len(instructions), -1).sum(axis=1),
        )

    @classmethod
    def from_states(cls, states: Sequence[State]) -> Self:
        """Make a batch from stored states."""

        def rows(parts: Sequence[bytes], count: int) -> np.ndarray:
            return np.frombuffer(bytearray().join(parts), np.int16).reshape(count, -1)

        instructions, triplets, actions, action_counts = zip(*states, strict=True)
        triplet_counts = np.array([len(part) // 6 for part in triplets])
        return cls(
            instructions=rows(instructions, len(states)),
            triplets=rows(triplets, triplet_counts.sum()),
            triplet_counts=triplet_counts,
            actions=rows(actions, sum(action_counts)),
            action_counts=np.array(action_counts),
        )

    def states(self) -> list[State]:
        """Return each observation as a compact, hashable `State`."""

        def parts(rows: np.ndarray, counts: np.ndarray) -> list[bytes]:
            data, ends = rows.tobytes(), (counts.cumsum() * rows.shape[1] * rows.itemsize).tolist()
            return [data[start:end] for start, end in pairwise([0, *ends])]

        instructions = parts(self.instructions, np.ones(len(self), int))
        triplets, actions = parts(self.triplets, self.triplet_counts), parts(self.actions, self.action_counts)
        return list(map(State, instructions, triplets, actions, self.action_counts.tolist()))

    def __len__(self) -> int:
        return len(self.instructions)

    @cached_property
    def owners(self) -> np.ndarray:
        """Return the observation that each action belongs to, as (all actions,)."""
        return np.repeat(np.arange(len(self)), self.action_counts)

    @property
    def first_actions(self) -> np.ndarray:
        """Return where each observation's actions start, as (B,)."""
        return self.action_counts.cumsum() - self.action_counts

    def only(self, actions: np.ndarray) -> Self:
        """Keep one action of each observation, by its index there."""
        rows = self.first_actions + actions
        return replace(self, actions=self.actions[rows], action_counts=np.ones_like(self.action_counts))

    def pad(self, values: Tensor, fill: float = 0.0) -> Tensor:
        """Lay out one value for each action as (B, the most actions), in the env's order."""
        slots = torch.as_tensor(np.flatnonzero(self.mask), device=values.device)
        return values.new_full((self.mask.size,), fill).index_copy(0, slots, values).view(len(self), -1)

    def grid(self, values: np.ndarray) -> np.ndarray:
        """Lay out an array as `pad` does a tensor, with 0 where there is no action."""
        grid = np.zeros(self.mask.shape, values.dtype)
        grid[self.mask] = values
        return grid

    @cached_property
    def mask(self) -> np.ndarray:
        """Return where there is an action, as (B, the most actions)."""
        return np.arange(self.action_counts.max()) < self.action_counts[:, None]


def distinct(states: Sequence[State]) -> tuple[Batch, np.ndarray]:
    """Return a batch of each state once, and the row in it of each of `states`."""
    rows: dict[State, int] = {}
    places = np.array([rows.setdefault(state, len(rows)) for state in states])
    return Batch.from_states(list(rows)), places


class Phrasebook(dict[bytes, int]):
    """A phrasebook numbers distinct rows of symbols in the order in which they are met."""

    def __missing__(self, row: bytes) -> int:
        self[row] = number = len(self)
        return number

    def number(self, rows: np.ndarray) -> np.ndarray:
        """Return the number of each row, and give new rows the next numbers."""
        keys = np.ascontiguousarray(rows).view((np.void, rows.shape[1] * rows.itemsize)).ravel().tolist()
        return np.fromiter(map(self.__getitem__, keys), np.int64, len(keys))

    def phrases(self, start: int = 0) -> list[list[int]]:
        """Return the symbols of each row from number `start` on, without padding."""
        return [[i for i in np.frombuffer(row, np.int16).tolist() if i] for row in list(self)[start:]]
