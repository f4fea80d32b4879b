"""Clips of an env with a screen. Fitting and shaping take the frames for the state extension in one way."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from verbgym.agents.learn.clips import Clips, Corpus, running_totals, stack_padded

SIDE = 64
WINDOW = 5
STRIDE_FRAMES = 30
STRIDE_STEPS = 10
"""The same time as `STRIDE_FRAMES`, at the env's mean frame skip."""


def thumbnail(screen: np.ndarray) -> np.ndarray:
    """Shrink an RGB picture to (SIDE, SIDE, 3) by taking the nearest pixels."""
    return screen.take(_nearest(*screen.shape[:2]))


@cache
def _nearest(height: int, width: int) -> np.ndarray:
    centres = (np.arange(SIDE) + 0.5) / SIDE
    pixels = (centres * height).astype(int)[:, None] * width + (centres * width).astype(int)
    return 3 * pixels[..., None] + np.arange(3)


def filmed_clips(
    sentences: Sequence[str],
    described: Sequence[int],
    actions: Sequence[np.ndarray],
    thumbnails: Sequence[np.ndarray],
    width: int,
    moves: Sequence[int],
) -> Clips:
    """Build clips with an action for each frame and, if there are any, a thumbnail for each stride."""
    return Clips(
        sentences,
        np.array(described),
        running_totals(actions, width),
        np.array([len(clip) for clip in actions]),
        moves,
        states=stack_padded(thumbnails) if thumbnails else None,
        stride=STRIDE_FRAMES,
        window=WINDOW,
    )


def record_clips(kind: Any, count: int, frames: bool, rng: np.random.Generator) -> Corpus:
    """Record `count` clips with a family's recorder, and hold out every fifth.

    Args:
        kind: A class that is made from a generator, a stride and a function that shrinks a screen. It has
            `num_actions`, and the `moves` of which a span needs a few. Its `record()` gives a clip with
            `actions`, `pictures` and `describe(rng)`, which returns sentences.
        frames: Whether to keep the pictures.
    """
    recorder = kind(rng, STRIDE_FRAMES, thumbnail)

    def gather(takes: Sequence[Any]) -> Clips:
        told = [(text, i) for i, take in enumerate(takes) for text in take.describe(rng)]
        sentences, described = zip(*told, strict=True)
        actions = [np.array(take.actions) for take in takes]
        pictures = [np.stack(take.pictures) for take in takes if frames]
        return filmed_clips(sentences, described, actions, pictures, kind.num_actions, kind.moves)

    takes = [recorder.record() for _ in range(count)]
    return Corpus(gather([take for i, take in enumerate(takes) if i % 5]), gather(takes[::5]))
