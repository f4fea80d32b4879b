"""Described stretches of play, and the related and unrelated pairs that are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

MIN_MOVES = 5


class Kind(IntEnum):
    RELATED = 0
    SWAPPED = 1
    """Another clip's sentence."""
    RANDOM = 2
    """Random frequencies."""
    OTHER_STATE = 3
    """Another clip's state with the right actions and sentence: only the state gives it away."""


@dataclass(frozen=True)
class Pairs:
    kinds: np.ndarray  # (P,)
    frequencies: np.ndarray  # (P, width) float32
    sentences: np.ndarray  # (P,) places among the sentences that were asked for
    states: np.ndarray | None  # (P, window, ...)


@dataclass(frozen=True)
class Clips:
    sentences: Sequence[str]  # (N,)
    described: np.ndarray  # (N,) the clip that each sentence is about
    totals: np.ndarray  # (C, T + 1, width) counts of each action or symbol before each step
    lengths: np.ndarray  # (C,)
    moves: Sequence[int] = ()
    """If given, a span needs `MIN_MOVES` of these actions."""
    decoys: np.ndarray | None = None
    """(C, D, T + 1, width) totals of random commands in the same states. With None, random is uniform."""
    states: np.ndarray | None = None  # (C, S, ...) a state after every `stride` steps
    stride: int = 1
    window: int = 1
    """How many states a pair has: the last ones of its span."""

    @cached_property
    def usable(self) -> np.ndarray:
        """(N,) whether a sentence's clip has a span that counts."""
        return self._is_lively(self.totals[self.described, self.lengths[self.described]])

    def pairs(self, chosen: np.ndarray, spans: int, kinds: Sequence[Kind], rng: np.random.Generator) -> Pairs:
        """Try `spans` spans for each sentence. One that counts gives a related pair and one of `kinds`."""
        own = np.arange(len(chosen)).repeat(spans)
        other = rng.integers(len(chosen), size=len(own))
        clips, other_clips = self.described[chosen[own]], self.described[chosen[other]]
        starts, ends = np.sort(rng.integers(self.lengths[clips] + 1, size=(2, len(own))), axis=0)
        counts = self.totals[clips, ends] - self.totals[clips, starts]
        keep = self._is_lively(counts) & (clips != other_clips)
        own, other, clips, other_clips, starts, ends, counts = (
            array[keep] for array in (own, other, clips, other_clips, starts, ends, counts)
        )
        kind = rng.choice(kinds, len(own))
        if self.decoys is None:
            random = rng.random(counts.shape)
        else:
            draws = rng.integers(self.decoys.shape[1], size=len(own))
            random = self.decoys[clips, draws, ends] - self.decoys[clips, draws, starts]
        both = np.concatenate([counts, np.where((kind == Kind.RANDOM)[:, None], random, counts)])
        state_clips = np.concatenate([clips, np.where(kind == Kind.OTHER_STATE, other_clips, clips)])
        return Pairs(
            kinds=np.concatenate([np.full_like(kind, Kind.RELATED), kind]),
            frequencies=(both / both.sum(axis=1, keepdims=True)).astype(np.float32),
            sentences=np.concatenate([own, np.where(kind == Kind.SWAPPED, other, own)]),
            states=self._states(state_clips, np.tile(starts, 2), np.tile(ends, 2)),
        )

    def _is_lively(self, counts: np.ndarray) -> np.ndarray:
        return counts[:, self.moves].sum(axis=1) >= MIN_MOVES if self.moves else counts.any(axis=1)

    def _states(self, clips: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
        """A short span repeats its first state, as a young episode does."""
        if self.states is None:
            return None
        last = (np.minimum(ends, self.lengths[clips]) - 1) // self.stride
        first = np.minimum(starts // self.stride, last)
        places = np.maximum(last[:, None] + np.arange(1 - self.window, 1), first[:, None])
        return self.states[clips[:, None], places]


@dataclass(frozen=True)
class Corpus:
    train: Clips
    valid: Clips


def stack_padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Stack arrays of different lengths, with zeros after the short ones."""
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def running_totals(clips: Sequence[np.ndarray], width: int) -> np.ndarray:
    """`Clips.totals` from each clip's actions, (T,), or from the symbols of its commands, (T, K)."""
    totals = np.zeros((len(clips), max(map(len, clips)) + 1, width), np.int16)
    for counts, clip in zip(totals, clips, strict=True):
        np.add.at(counts, (1 + np.arange(len(clip))[:, None], clip.reshape(len(clip), -1)), 1)
    return totals.cumsum(axis=1, out=totals)
