"""The frames that the state extension reads. Fitting and shaping take them in the same way."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from verbgym.agents.learn.clips import Clips, running_totals, stack_padded

SIDE = 64
WINDOW = 5
STRIDE_FRAMES = 30
STRIDE_STEPS = 10
"""The same time as `STRIDE_FRAMES`, at the env's mean frame skip."""


def thumbnail(screen: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 3) of the nearest pixels of an RGB picture."""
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
    """Clips with an action for each frame and, unless there are none, a thumbnail for each stride."""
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
