"""Counts of the steps spent in each cell, which is a set of states that count as the same."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from verbgym.envs.errors import InputError

BUCKETS = 1 << 20
"""Cells are counted by a hash of this many values, which bounds the memory."""


def fingerprint(value: Any, seed: int = 0) -> int:
    """Hash arrays, texts and numbers, and dicts and sequences of them, alike in every process."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return zlib.crc32(value.tobytes(), seed)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str | bytes):
        return zlib.crc32(repr(value).encode(), seed)
    if not isinstance(value, Mapping | Sequence | np.ndarray):
        raise InputError(
            f"a cell must be made of numbers, texts and arrays, not of {type(value).__name__}; "
            "give the wrapper a cell= that returns those"
        )
    for part in value.values() if isinstance(value, Mapping) else value:
        seed = fingerprint(part, seed + 1)
    return seed


class Visits:
    """This has the counts of all episodes, and the cells of each running one. An env is known by its slot."""

    def __init__(self, envs: int) -> None:
        self.counts: dict[int, int] = {}
        self._met: list[set[int]] = [set() for _ in range(envs)]

    def begin(self, slot: int) -> None:
        """Start a new episode."""
        self._met[slot].clear()

    def enter(self, slots: Sequence[int], cells: Sequence[int]) -> list[tuple[int, int]]:
        """Count these slots' cells. Return the slot and the count of each that is new to its episode."""
        new, counts = [], self.counts
        for slot in slots:
            cell, met = cells[slot], self._met[slot]
            counts[cell] = count = counts.get(cell, 0) + 1
            if cell not in met:
                met.add(cell)
                new.append((slot, count))
        return new

    def get_state(self) -> dict[str, Any]:
        """Return a copy of the counts."""
        met = [np.array(sorted(cells), np.int64) for cells in self._met]
        return {"counts": np.array([[*self.counts], [*self.counts.values()]], np.int64), "met": met}

    def set_state(self, state: dict[str, Any]) -> None:
        """Go back to what `get_state` returned."""
        self.counts = dict(zip(*state["counts"].tolist(), strict=True))
        self._met = [set(cells.tolist()) for cells in state["met"]]
