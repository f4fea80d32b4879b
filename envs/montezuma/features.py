"""What an agent reads of the RAM: its network's features, and the cell that says whether a state is new."""

import numpy as np

from verbgym.envs.montezuma import console as game
from verbgym.envs.montezuma.console import KEY, ROOM, THING, THING_X, X, Y
from verbgym.envs.montezuma.narrator import IN_THE_AIR, ON_LADDER, ON_ROPE

_COARSE, _CELL = 8, 4  # pixels
_ONE_HOT = np.eye(256 // _COARSE, dtype=np.float32)
_VALUES = np.arange(256)[:, None]


def _hats(least: int, most: int, spacing: int) -> np.ndarray:
    """For each value of a byte, how near it is to each of some evenly spaced values."""
    return (1 - abs(_VALUES - np.arange(least, most + 1, spacing)) / spacing).clip(0)


def _flags(*kinds: object) -> np.ndarray:
    return np.hstack([np.isin(_VALUES, np.array(values)) for values in kinds])


_TABLES = {
    X: np.hstack([_hats(0, 156, 4), _hats(0, 160, 16)]),
    Y: _hats(132, 260, 8),
    game.CLOCK: np.tile(_hats(0, 128, 8)[:128], (2, 1)),  # gates and floors repeat every 128 frames
    ROOM: np.arange(24) == _VALUES,
    game.POSE: _flags(IN_THE_AIR, ON_LADDER + ON_ROPE),
    game.FACING: (_VALUES & 8) > 0,
    game.THING_FACING: (_VALUES & [8, 128]) > 0,
    game.THING_Y: _hats(224, 256, 8),
    THING: _VALUES == 0,
}
_OFFSETS = _hats(128 - 40, 128 + 40, 8)


def _is_ram(ram: object) -> bool:
    return isinstance(ram, np.ndarray) and ram.shape[1:] == (128,) and ram.dtype == np.uint8


def ram_features(ram: np.ndarray) -> np.ndarray | None:
    """Return a batch's bytes with the player's x and y as coarse one-hot vectors, or None if it is no RAM."""
    if not _is_ram(ram):
        return None
    x, y = _ONE_HOT[ram[:, X] // _COARSE], _ONE_HOT[ram[:, Y] // _COARSE]
    return np.hstack([ram / np.float32(255), x, y])


def fine_features(ram: np.ndarray) -> np.ndarray | None:
    """Return where the player and the room's enemy or prize are, and the clock that times gates and floors.

    Each number is spread over the two nearest of a row of units. It returns None if the batch is no RAM.
    """
    if not _is_ram(ram):
        return None
    offsets = _OFFSETS[ram[:, THING_X] - ram[:, X] + np.uint8(128)]
    return np.hstack([*(table[ram[:, byte]] for byte, table in _TABLES.items()), offsets], dtype=np.float32)


def cell_of(ram: bytes) -> int:
    """Return a number for the room, the player's position to 4 pixels, and what has been collected."""
    parts = ram[ROOM], ram[X] // _CELL, ram[Y] // _CELL, ram[THING] == 0, ram[KEY]
    return int.from_bytes(bytes(parts))
