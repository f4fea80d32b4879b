"""The network of the `fast` presets. It knows no domain: all its links come from `links.py`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from verbgym.agents.batch import Batch
from verbgym.agents.networks.base import Network
from verbgym.agents.networks.edges import max_along, sum_along
from verbgym.agents.networks.keyed import Keyed
from verbgym.agents.networks.links import ARGUMENTS, ROLES, find_links, read_vocabulary
from verbgym.agents.networks.reading import Reader
from verbgym.agents.networks.routes import Routes, find_routes
from verbgym.agents.networks.sharing import merge_alike
from verbgym.agents.networks.soft_links import SoftLinks
from verbgym.envs.text.vocabulary import Vocabulary


class Round(nn.Module):
    """One residual round of message passing, with a gain for each kind and direction of edge."""

    def __init__(self, kinds: list[str], width: int) -> None:
        super().__init__()
        self.gains = Keyed(kinds, 2, width, std=0.7)
        self.own = nn.Linear(width, width)
        self.heard = nn.Linear(width, width, bias=False)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        heard = max_along(nodes, self.gains.weight.flatten(0, 1), edges, len(nodes))
        # Bounded, because a step that repeats could otherwise grow without limit, and the values with it.
        return nodes + functional.hardtanh_(self.own(nodes).addmm_(heard, self.heard.weight.T), 0, 1)


class LinkingNetwork(Network):
    """Scores an action from its words, the nodes of its arguments, the agent's node and the pooled graph.

    With a `reader`, it has soft links too, and learns vectors only for the words of the domain's rules.

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("verbgym.envs:TextWorldCooking-D2-v0")
        >>> obs, info = env.reset(seed=0)
        >>> network = LinkingNetwork(env.unwrapped.vocabulary, width=16)
        >>> network(network.prepare(Batch.from_obs(obs))).shape == (len(info["actions"]), 16)
        True
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        width: int = 48,
        rounds: int = 3,
        name_dropout: float = 0.0,
        mention_dropout: float = 0.0,
        reader: Reader | None = None,
        routes: bool = False,
    ) -> None:
        super().__init__()
        self.width, self.dropouts = width, (float(name_dropout), float(mention_dropout))
        self.lexicon, words, kinds = read_vocabulary(vocabulary, only_fixed=reader is not None)
        self.words = Keyed(words, ROLES, width, std=0.3)
        self.gates = Keyed(words, ROLES, width, std=0.8)
        # Rounds after the first share weights, so a rule learnt for short ways holds for long ones.
        self.rounds = nn.ModuleList(Round(kinds, width) for _ in range(min(rounds, 2)))
        self.repeats = rounds - 1
        self.pool_gain = nn.Parameter(torch.ones(1, width))
        self.argument = nn.Linear(width, ARGUMENTS * width, bias=False)
        self.situation = nn.Linear(2 * width, width)
        # Without the norm, bootstrapped values can grow without limit.
        self.output = nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width))
        self.reader, self.routes = reader, Routes(width) if routes else None
        if reader:
            self.soft_links = SoftLinks(reader.width, width, reads_names=name_dropout < 1)

    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> tuple[Any, np.ndarray]:
        most_nodes = 2 * len(batch.triplets)
        noisy = rng is not None and any(0 < share < 1 for share in self.dropouts)
        # With no noise, only a dropout of 1 hides names.
        draws = rng.random(most_nodes) if rng and noisy else np.full(most_nodes, np.nextafter(1, 0))
        links = find_links(batch, self.lexicon, draws, self.dropouts)
        rows = np.arange(len(batch.actions))
        reading = self.reader and self.reader.read(batch.instructions, links.symbols, links.members[:, 1])
        if rng and reading and self.reader and self.reader.noise:
            reading = reading.blurred(self.reader.noise, rng)
        routes = self.routes and find_routes(batch, self.lexicon, links)
        if self.dropouts[0] == 1 and not (self.reader or self.routes):  # most nodes are then like some other
            links, rows = merge_alike(links, self.repeats + 1)
        return (links, reading, routes), rows

    def encode(self, inputs: Any) -> Tensor:
        inputs, reading, routes = inputs
        words, (nodes, size, actions) = self.words.weight.flatten(0, 1), inputs.sizes
        nodes = sum_along(words, inputs.node_words, nodes)
        if reading:
            linked = self.soft_links(reading)
            nodes = self.rounds[0](nodes + linked.nodes, inputs.edges)
            nodes = self.soft_links.pass_messages(nodes, linked.edges, reading)
        else:
            nodes = self.rounds[0](nodes, inputs.edges)
        for _ in range(self.repeats):
            nodes = self.rounds[-1](nodes, inputs.edges)

        agents = sum_along(nodes, inputs.agents, size)
        graphs = max_along(nodes, self.pool_gain, inputs.members, size)
        summaries = torch.cat([agents, graphs], dim=1)
        situations = self.situation(summaries)
        if self.routes:
            nodes = self.routes(nodes, summaries, inputs.members[:, 1], routes)
        arguments = sum_along(self.argument(nodes).view(-1, self.width), inputs.arguments, actions)
        if reading:
            arguments = arguments + sum_along(linked.gist, inputs.owners, actions)
        hidden = (
            sum_along(words, inputs.action_words, actions)
            + sum_along(self.gates.weight.flatten(0, 1), inputs.action_words, actions) * arguments
            + sum_along(situations, inputs.owners, actions)
        )
        return self.output(hidden.relu_()).relu_()
