"""How GATA's network lays out words and nodes: once each in its local layers, and padded in attention."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from verbgym.agents.networks.edges import sum_along
from verbgym.agents.networks.sharing import hash_of, number_hashes
from verbgym.envs.jit import kernel


class Round(NamedTuple):
    """One layer's edges, from the distinct rows of its input to the distinct rows of its output."""

    edges: Any  # (input row, output row, kind)
    own: Any  # (output rows,): the input row of the same word or node


def share_rounds(rows: np.ndarray, edges: np.ndarray, count: int) -> tuple[tuple[Round, ...], np.ndarray]:
    """Plan `count` layers so that words or nodes whose surroundings are the same so far share a row.

    Args:
        rows: Each item's row in the first layer's input.
        edges: The (source item, target item, kind) that every layer reads. Each item has one from itself.
        count: The number of layers.

    Returns:
        A round for each layer, and each item's row in the last layer's output.
    """
    rounds, rows = [], rows.astype(np.int32)
    for _ in range(count):
        rows, merged, own = _refine(rows, edges)
        rounds.append(Round(merged, own.astype(np.int64)))
    return tuple(rounds), rows


@kernel(nogil=True)
def _refine(rows: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items are told apart by 64-bit hashes of their edges, whose collisions are too rare to matter."""
    hashes = np.zeros(len(rows), np.uint64)
    for e in range(len(edges)):
        hashes[edges[e, 1]] += hash_of(rows[edges[e, 0]] + (edges[e, 2] << 32))
    after, firsts = number_hashes(hashes)
    merged, count = np.empty((len(edges), 3), np.int32), 0
    for e in range(len(edges)):
        source, target = edges[e, 0], edges[e, 1]
        merged[count, 0], merged[count, 1], merged[count, 2] = rows[source], after[target], edges[e, 2]
        count += firsts[after[target]] == target
    return after, merged[:count], rows[firsts]


class Grid(NamedTuple):
    """Lays out rows of a table as padded sequences."""

    rows: Any  # (sequences × longest,) of the table; padding gets row 0
    members: Any  # (place in the flattened grid, sequence)
    lengths: Any  # (sequences, 1)
    padding: Any  # (sequences, 1, longest): -inf on padding and else 0, to be added to logits

    @classmethod
    def of(cls, rows: np.ndarray, lengths: np.ndarray) -> "Grid":
        """Make a grid from the rows of all sequences, laid end to end."""
        used = np.arange(lengths.max()) < lengths[:, None, None]
        places, padded = np.flatnonzero(used), np.zeros(used.size, np.int64)
        padded[places] = rows
        return cls(
            padded,
            np.stack([places, places // used.shape[2]], axis=1),
            lengths[:, None].astype(np.float32),
            np.where(used, np.float32(0), np.float32(-np.inf)),
        )

    def fill(self, table: Tensor) -> Tensor:
        """Return (sequences, longest, width)."""
        return table.index_select(0, self.rows).view(len(self.lengths), -1, table.shape[1])

    def mean(self, values: Tensor) -> Tensor:
        """Return (sequences, width): the mean of each sequence of such values, without its padding."""
        return sum_along(values.flatten(0, 1), self.members, len(values)) / self.lengths
