"""Lets each exit of the agent's room tell what lies beyond it, and how far away.

Message passing needs a round for each step of a way, and learns long ways slowly. A route is one step.
"""

import numpy as np
import torch
from torch import Tensor, nn

from verbgym.agents.batch import Batch
from verbgym.agents.networks.edges import max_along
from verbgym.agents.networks.links import NONE, Lexicon, Links
from verbgym.envs.jit import kernel
from verbgym.envs.text.kernels import rule
from verbgym.envs.text.vocabulary import AGENT

FARTHEST = 31
"""A route leaves out the nodes that are more edges away than this."""


class Routes(nn.Module):
    """Gives an exit the largest value of each feature beyond it, discounted by distance at its own rate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.wanted, self.arrive = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.context = nn.Linear(2 * width, width, bias=False)
        self.log_rates = nn.Parameter(torch.linspace(-3, -1, width))

    def forward(self, nodes: Tensor, summaries: Tensor, owners: Tensor, routes: Tensor) -> Tensor:
        """Return the nodes anew. What matters of a node depends on its observation's row of `summaries`."""
        wanted = (self.wanted(nodes) + self.context(summaries).index_select(0, owners)).relu_()
        distances = torch.arange(FARTHEST + 1, device=nodes.device)
        discounts = (-distances[:, None] * self.log_rates.exp()).exp()
        return nodes + self.arrive(max_along(wanted, discounts, routes, len(nodes)))


def find_routes(batch: Batch, lexicon: Lexicon, links: Links) -> np.ndarray:
    """Return rows of (node, exit, distance). An exit is a door or a room next to the agent's room."""
    directions = lexicon.named[lexicon.named != NONE]
    node_counts = np.bincount(links.members[:, 1], minlength=len(batch))
    special = lexicon.state_relation, lexicon.unexplored, len(lexicon.kinds)
    return _route_batch(
        batch.triplets, batch.triplet_counts, links.symbols, node_counts, directions, *special
    )


@rule
def _spread(pairs: np.ndarray, distances: np.ndarray, room: int) -> None:
    """Search breadth first from the nodes at distance 0, and never through `room`."""
    for distance in range(FARTHEST):
        found = False
        for pair in pairs:
            for side in range(2):
                node = pair[1 - side]
                if distances[pair[side]] == distance and distances[node] == NONE and node != room:
                    distances[node], found = distance + 1, True
        if not found:
            return


@kernel(nogil=True)
def _route_batch(
    triplets: np.ndarray,
    triplet_counts: np.ndarray,
    symbols: np.ndarray,
    node_counts: np.ndarray,
    directions: np.ndarray,
    state_relation: int,
    unexplored: int,
    vocabulary_size: int,
) -> np.ndarray:
    routes, count = np.empty((4 * len(symbols), 3), np.int32), 0
    nodes, t, first = np.zeros(vocabulary_size, np.int64), 0, 0
    for i, size in enumerate(node_counts):
        graph, edges, room = np.empty((triplet_counts[i], 3), np.int64), 0, NONE
        for node in range(size):
            nodes[symbols[first + node]] = node
        for head, tail, relation in triplets[t : t + len(graph)]:
            if relation != state_relation and head != unexplored:
                graph[edges] = nodes[head], nodes[tail], np.int64(relation)
                room = nodes[tail] if head == AGENT and room == NONE else room
                edges += 1
        for direction in directions:
            distances = np.full(size, NONE)
            for head, tail, relation in graph[:edges]:
                if tail == room and relation == direction:
                    distances[head] = 0
            _spread(graph[:edges], distances, room)
            for exit in np.flatnonzero(distances == 0):
                if count + size > len(routes):
                    routes = np.concatenate((routes, routes))
                for beyond in np.flatnonzero(distances != NONE):
                    routes[count] = first + beyond, first + exit, distances[beyond]
                    count += 1
        t, first = t + triplet_counts[i], first + size
    return routes[:count]
