"""Described stretches of play, and the related and unrelated pairs that are drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

MIN_MOVES = 5


class Kind(IntEnum):
    """The kind of a pair says whether its parts belong together, and if not, which was replaced."""

    RELATED = 0
    SWAPPED = 1
    """Another clip's sentence."""
    RANDOM = 2
    """Random frequencies."""
    OTHER_STATE = 3
    """Another clip's state with the right actions and sentence: only the state gives it away."""


@dataclass(frozen=True)
class Pairs:
    """These are P examples for LEARN, each of action frequencies and a sentence."""

    kinds: np.ndarray  # (P,)
    relatedness: np.ndarray  # (P,) float32, from 0 to 1
    frequencies: np.ndarray  # (P, width) float32
    sentences: np.ndarray  # (P,) places among the sentences that were asked for
    states: np.ndarray | None  # (P, window, ...)


@dataclass(frozen=True)
class Clips:
    """These are C clips of actions, with the N sentences that describe them."""

    sentences: Sequence[str]  # (N,)
    described: np.ndarray  # (N,) the clip that each sentence is about
    totals: np.ndarray  # (C, T + 1, width) counts of each action or symbol before each step
    lengths: np.ndarray  # (C,)
    moves: Sequence[int] = ()
    """If given, a span needs `min_moves` of these actions."""
    decoys: np.ndarray | None = None
    """(C, D, T + 1, width) totals of random commands in the same states. With None, random is uniform."""
    graded: bool = False
    """Whether a longer part of a clip is more related, so that the potential rises on the way to a win."""
    states: np.ndarray | None = None  # (C, S, ...) a state after every `stride` steps
    stride: int = 1
    from_start: bool = False
    """Whether the states begin with the one before the first step, as a text env's do."""
    window: int = 1
    """How many states a pair has: the last ones of its span."""
    shared_sentences: bool = False
    """Whether many clips have one sentence. A swap that changes no word then gives way to random play."""
    min_moves: int = MIN_MOVES
    """The default suits an action for each frame."""
    parts: np.ndarray | None = None
    """(width, width) float32: the simple actions that each action is made of. A text env has none."""

    @cached_property
    def usable(self) -> np.ndarray:
        """Return, for each sentence, whether its clip has a span that counts."""
        return self._is_lively(self.totals[self.described, self.lengths[self.described]])

    def pairs(
        self,
        chosen: np.ndarray,
        spans: int,
        kinds: Sequence[Kind],
        rng: np.random.Generator,
        mixup: float = 0,
        singles: float = 0,
    ) -> Pairs:
        """Try `spans` spans for each sentence. One that counts gives a related pair and one of `kinds`.

        A share `mixup` of the pairs is blended with random play, and is that much less related. A share
        `singles` shows one simple action of the clip in place of a span.
        """
        own = np.arange(len(chosen)).repeat(spans)
        other = rng.integers(len(chosen), size=len(own))
        clips, other_clips = self.described[chosen[own]], self.described[chosen[other]]
        starts, ends = np.sort(rng.integers(self.lengths[clips] + 1, size=(2, len(own))), axis=0)
        ahead = np.zeros(len(own), bool)
        if singles and self.from_start:  # guidance asks about a command in the state before it
            ahead = rng.random(len(own)) < singles
            starts[ahead] = rng.integers(self.lengths[clips[ahead]])
            ends[ahead] = starts[ahead] + 1
        counts = self.totals[clips, ends] - self.totals[clips, starts]
        keep = self._is_lively(counts) & (clips != other_clips)
        rows = np.tile(np.flatnonzero(keep), 2)
        own, other, clips, other_clips, starts, ends, counts, ahead = (
            array[rows] for array in (own, other, clips, other_clips, starts, ends, counts, ahead)
        )
        kind = np.concatenate([np.full(keep.sum(), Kind.RELATED), rng.choice(kinds, keep.sum())])
        if self.shared_sentences:
            texts = np.array([self.sentences[i] for i in chosen])
            kind[(kind == Kind.SWAPPED) & (texts[own] == texts[other])] = Kind.RANDOM
        played, random = _shares(counts), _shares(self._random_counts(clips, starts, ends, rng))
        purity = np.where(rng.random(len(kind)) < mixup, rng.random(len(kind)), 1) * (kind != Kind.RANDOM)
        if singles and self.parts is not None:
            single = rng.random(len(kind)) < singles
            whole = self.totals[clips, self.lengths[clips]] @ self.parts
            played[single] = _draw_one(np.sqrt(whole[single]), rng)
            random[single] = _draw_one(np.tile(self.parts.any(axis=0), (single.sum(), 1)), rng)
            purity[single] = kind[single] != Kind.RANDOM
        return Pairs(
            kinds=kind,
            relatedness=(purity * self._fullness(clips, starts, ends) * (kind == Kind.RELATED)).astype(
                np.float32
            ),
            frequencies=(random + purity[:, None] * (played - random)).astype(np.float32),
            sentences=np.where(kind == Kind.SWAPPED, other, own),
            states=self._states(np.where(kind == Kind.OTHER_STATE, other_clips, clips), starts, ends - ahead),
        )

    def _fullness(self, clips: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray | float:
        return (1 + (ends - starts) / self.lengths[clips]) / 2 if self.graded else 1.0

    def _random_counts(
        self, clips: np.ndarray, starts: np.ndarray, ends: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        if self.decoys is None:
            return rng.random((len(clips), self.totals.shape[2]))
        draws = rng.integers(self.decoys.shape[1], size=len(clips))
        return self.decoys[clips, draws, ends] - self.decoys[clips, draws, starts]

    def _is_lively(self, counts: np.ndarray) -> np.ndarray:
        return counts[:, self.moves].sum(axis=1) >= self.min_moves if self.moves else counts.sum(axis=1) > 0

    def _states(self, clips: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
        """A short span repeats its first state, as a young episode does."""
        if self.states is None:
            return None
        last = (np.minimum(ends, self.lengths[clips]) - 1 + self.from_start) // self.stride
        first = np.minimum(starts // self.stride, last)
        places = np.maximum(last[:, None] + np.arange(1 - self.window, 1), first[:, None])
        return self.states[clips[:, None], places]


@dataclass(frozen=True)
class Corpus:
    """A corpus has clips to train on, and others to measure accuracy on."""

    train: Clips
    valid: Clips


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True)


def _draw_one(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A one-hot row for each row of weights."""
    return np.eye(weights.shape[1])[(weights / rng.exponential(size=weights.shape)).argmax(axis=1)]


def stack_padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Stack arrays of different lengths, with zeros after the short ones."""
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def running_totals(clips: Sequence[np.ndarray], width: int) -> np.ndarray:
    """Compute `Clips.totals` from each clip's actions, (T,), or the symbols of its commands, (T, K)."""
    totals = np.zeros((len(clips), max(map(len, clips)) + 1, width), np.int16)
    for counts, clip in zip(totals, clips, strict=True):
        np.add.at(counts, (1 + np.arange(len(clip))[:, None], clip.reshape(len(clip), -1)), 1)
    return totals.cumsum(axis=1, out=totals)
