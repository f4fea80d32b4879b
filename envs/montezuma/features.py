"""What an agent's network reads of the RAM."""

import numpy as np

from verbgym.envs.montezuma.console import X, Y

_CELL = 8  # pixels
_ONE_HOT = np.eye(256 // _CELL, dtype=np.float32)


def ram_features(ram: np.ndarray) -> np.ndarray | None:
    """Return a batch's bytes with the player's x and y as coarse one-hot vectors, or None if it is no RAM."""
    if not isinstance(ram, np.ndarray) or ram.shape[1:] != (128,) or ram.dtype != np.uint8:
        return None
    return np.hstack([ram / np.float32(255), _ONE_HOT[ram[:, X] // _CELL], _ONE_HOT[ram[:, Y] // _CELL]])
