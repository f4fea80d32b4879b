"""Merges the nodes and the actions of a batch that the linking network cannot tell apart.

The network takes the maximum over a node's neighbours, so two nodes get the same vector if they have the same
words and the same set of kinds of neighbour. Colour refinement (Weisfeiler and Leman) finds those. Colours
are 64-bit hashes, whose collisions are too rare to matter.
"""

import numpy as np

from verbgym.agents.networks.links import ARGUMENTS, Links
from verbgym.envs.jit import kernel
from verbgym.envs.text.kernels import rule


def merge_alike(links: Links, rounds: int) -> tuple[Links, np.ndarray]:
    """Return links that give the same vectors after `rounds` rounds, and each action's number in them."""
    nodes, size, actions = links.sizes
    starts, edges = _sort_by_target(links.edges, nodes)
    colours, kept = number_hashes(_sum_hashes(links.node_words, nodes, 0))
    for _ in range(rounds):
        colours, kept = number_hashes(_refine(colours, starts, edges))

    arguments = links.arguments.copy()
    arguments[:, 0] = colours[arguments[:, 0] // ARGUMENTS] * ARGUMENTS + arguments[:, 0] % ARGUMENTS
    lists = links.action_words, arguments, links.owners
    rows, first = number_hashes(sum(_sum_hashes(pairs, actions, salt) for salt, pairs in enumerate(lists)))
    observations = np.arange(size, dtype=np.int32)
    merged = Links(
        _into_kept(links.node_words, colours, kept),
        _distinct_edges(starts, edges, colours, kept),
        _distinct_edges(*_sort_by_target(links.members, size), colours, observations),
        np.stack([colours[links.agents[:, 0]], links.agents[:, 1]], axis=1),
        *(_into_kept(pairs, rows, first) for pairs in lists),
        links.symbols[kept],
        (len(kept), size, len(first)),
    )  # type: ignore[call-arg]
    return merged, rows.astype(np.int64)


@rule
def hash_of(value: int) -> np.uint64:
    """The finaliser of SplitMix64."""
    bits = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel(nogil=True)
def _sum_hashes(pairs: np.ndarray, size: int, salt: int) -> np.ndarray:
    """For each target, a hash of its sources in any order."""
    sums = np.zeros(size, np.uint64)
    for i in range(len(pairs)):
        sums[pairs[i, 1]] += hash_of(pairs[i, 0] + (salt << 32))
    return sums


@kernel(nogil=True)
def number_hashes(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct hashes as they are met. Return each one's number, and where each number begins."""
    last = (4 << int(np.log2(len(hashes) + 1))) - 1
    table, count = np.full(last + 1, -1, np.int32), 0
    numbers, firsts = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
    for i, value in enumerate(hashes):
        slot = np.int64(value) & last
        while table[slot] >= 0 and hashes[firsts[table[slot]]] != value:
            slot = (slot + 1) & last
        if table[slot] < 0:
            table[slot], firsts[count] = count, i
            count += 1
        numbers[i] = table[slot]
    return numbers, firsts[:count]


@kernel(nogil=True)
def _sort_by_target(edges: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each target's edges start, and the (source, kind) of the edges in that order."""
    starts = np.zeros(size + 1, np.int64)
    for target in edges[:, 1]:
        starts[target] += 1
    starts, ordered = starts.cumsum(), np.empty((len(edges), 2), np.int32)
    for e in range(len(edges)):
        starts[edges[e, 1]] = place = starts[edges[e, 1]] - 1
        ordered[place, 0], ordered[place, 1] = edges[e, 0], edges[e, 2]
    return starts, ordered


@kernel(nogil=True)
def _never_met(edges: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """By colour and kind, the last target that had such an edge: none so far."""
    return np.full((colours.max() + 1, edges[:, 1].max() + 1 if len(edges) else 1), -1, np.int32)


@kernel(nogil=True)
def _refine(colours: np.ndarray, starts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each node, a hash of its colour and of the set of its neighbours' colours and kinds."""
    met, hashes = _never_met(edges, colours), np.empty(len(colours), np.uint64)
    for node in range(len(colours)):
        total = hash_of(-1 - colours[node])
        for e in range(starts[node], starts[node + 1]):
            colour, kind = colours[edges[e, 0]], edges[e, 1]
            total += hash_of(colour + (kind << 32)) * np.uint64(met[colour, kind] != node)
            met[colour, kind] = node
        hashes[node] = total
    return hashes


@kernel(nogil=True)
def _distinct_edges(
    starts: np.ndarray, edges: np.ndarray, colours: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """(source's colour, place in `kept`, kind) of the edges into the `kept` targets, each once."""
    met, found, count = _never_met(edges, colours), np.empty((len(edges), 3), np.int32), 0
    for target, old in enumerate(kept):
        for e in range(starts[old], starts[old + 1]):
            colour, kind = colours[edges[e, 0]], edges[e, 1]
            found[count, 0], found[count, 1], found[count, 2] = colour, target, kind
            count += met[colour, kind] != target
            met[colour, kind] = target
    return found[:count]


@kernel(nogil=True)
def _into_kept(pairs: np.ndarray, numbers: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The (source, target) pairs whose target is the one kept for its number, with that number as target."""
    found, count = np.empty_like(pairs), 0
    for i in range(len(pairs)):
        found[count, 0], found[count, 1] = pairs[i, 0], numbers[pairs[i, 1]]
        count += kept[numbers[pairs[i, 1]]] == pairs[i, 1]
    return found[:count]
