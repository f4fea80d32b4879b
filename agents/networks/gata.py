"""GATA's network (Adhikari et al., 2020), over the nodes present and each distinct string once."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from verbgym.agents.batch import Batch, Phrasebook
from verbgym.agents.networks.base import Network
from verbgym.agents.networks.edges import sum_along
from verbgym.agents.networks.keyed import Keyed
from verbgym.agents.networks.layouts import Grid, Round, share_rounds
from verbgym.agents.networks.text_encoder import (
    AttentionPool,
    ContextQueryAttention,
    TextEncoder,
    Texts,
    index_texts,
)
from verbgym.envs.text.vocabulary import Vocabulary

WORD_WIDTH, NODE_WIDTH, RELATION_WIDTH, BOTTLENECK = 300, 100, 32, 3


@cache
def _tokenizer() -> Any:
    import spacy

    return spacy.blank("en").tokenizer


class GataBatch(NamedTuple):
    """The network's input: arrays at first, and tensors on its device."""

    texts: Texts
    instructions: Grid  # the distinct ones, from the words of `texts`
    actions: Grid  # the same
    action_rows: Any  # (all actions,): which of `actions` each one is
    owners: Any  # (all actions,)
    names: Any  # (distinct symbols,) among the nodes
    name_words: Grid  # of those symbols, and then of the relations
    rounds: tuple[Round, ...]  # their edges start at input row × relations + relation
    words: Grid  # each observation's, from the flattened `instructions`
    graphs: Grid  # each observation's nodes


class GraphLayer(nn.Module):
    """An R-GCN layer with a highway gate.

    The bottleneck is linear, so it can come before the sum over neighbours: an edge carries 3 numbers.
    """

    def __init__(self, relations: list[str], inputs: int, width: int) -> None:
        super().__init__()
        columns = inputs + width + RELATION_WIDTH
        self.bottleneck = Keyed(relations, BOTTLENECK, columns, std=1 / math.sqrt(len(relations) * columns))
        self.expand = nn.Linear(BOTTLENECK, width)
        self.gate = nn.Linear(width, width)
        self.skip = nn.Identity() if inputs == width else nn.Linear(inputs, width, bias=False)

    def forward(self, nodes: Tensor, relations: Tensor, plan: Round) -> Tensor:
        of_node, of_relation = self.bottleneck.weight.split([nodes.shape[1], relations.shape[2]], dim=2)
        offsets = (of_relation * relations).sum(dim=2).flatten()
        messages = torch.addmm(offsets, nodes, of_node.flatten(0, 1).T).view(-1, BOTTLENECK)
        update = self.expand(sum_along(messages, plan.edges, len(plan.own))).relu_()
        kept = self.skip(nodes).index_select(0, plan.own)
        return torch.lerp(kept, update, self.gate(update).sigmoid_())


class GataNetwork(Network):
    """Pools the instruction and the graph into two vectors, and reads each action beside them."""

    def __init__(self, vocabulary: Vocabulary, width: int = 64, rounds: int = 6) -> None:
        super().__init__()
        self.width = width
        # Edges run from object to subject; `reverse` ones run back.
        relations = [*vocabulary.relations, *(f"{name} reverse" for name in vocabulary.relations), "self"]
        self.relation_numbers = np.zeros(len(vocabulary), int)
        self.relation_numbers[[vocabulary.ids[name] for name in vocabulary.relations]] = range(
            len(relations) // 2
        )

        spelt = [
            [token.text for token in _tokenizer()(name.lower().replace("_", " "))]
            for name in [*vocabulary, *relations]
        ]
        self.words = Keyed(sorted({word for words in spelt for word in words}), WORD_WIDTH, std=1.0)
        numbered = _pad([[self.words.rows[word] for word in words] for words in spelt])
        self.symbol_words, self.relation_words = np.split(numbered, [len(vocabulary)])

        self.word_projection = nn.Linear(WORD_WIDTH, width, bias=False)
        self.text_encoder = TextEncoder(width)
        self.own_nodes = Keyed(vocabulary, NODE_WIDTH, std=1.0)
        self.own_relations = Keyed(relations, RELATION_WIDTH, std=1.0)
        inputs = [width + NODE_WIDTH] + [width] * (rounds - 1)
        self.graph_layers = nn.ModuleList(GraphLayer(relations, size, width) for size in inputs)
        self.joint = ContextQueryAttention(width)
        self.text_pool, self.graph_pool = AttentionPool(width), AttentionPool(width)
        self.of_action, self.of_state = nn.Linear(width, width), nn.Linear(2 * width, width, bias=False)

    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> tuple[GataBatch, np.ndarray]:
        (instructions, which), (actions, action_rows) = (
            self._spell(batch.instructions),
            self._spell(batch.actions),
        )
        (words, lengths), (action_words, action_lengths) = _unpad(instructions), _unpad(actions)
        texts, rows = index_texts(
            np.concatenate([words, action_words]), np.concatenate([lengths, action_lengths])
        )
        strings, positions = (np.arange(lengths.max()) < lengths[which, None]).nonzero()
        names, rounds, graphs = self._index_graphs(batch)
        return GataBatch(
            texts=texts,
            instructions=Grid.of(rows[: len(words)], lengths),
            actions=Grid.of(rows[len(words) :], action_lengths),
            action_rows=action_rows,
            owners=batch.owners,
            names=names,
            name_words=Grid.of(*_unpad(np.concatenate([self.symbol_words[names], self.relation_words]))),
            rounds=rounds,
            words=Grid.of(which[strings] * lengths.max() + positions, lengths[which]),
            graphs=graphs,
        ), np.arange(len(batch.actions))

    def _spell(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the words of each distinct row of symbols, with gaps of -1, and each row's number."""
        book = Phrasebook()
        numbers = book.number(rows)
        return self.symbol_words[np.frombuffer(b"".join(book), np.int16)].reshape(len(book), -1), numbers

    def _index_graphs(self, batch: Batch) -> tuple[np.ndarray, tuple[Round, ...], Grid]:
        symbols, kinds = len(self.symbol_words), len(self.relation_words)
        observations = np.repeat(np.arange(len(batch)), batch.triplet_counts)
        keys, ends = np.unique(observations[:, None] * symbols + batch.triplets[:, :2], return_inverse=True)
        (subjects, objects), relations = ends.T, self.relation_numbers[batch.triplets[:, 2]]
        every = np.arange(len(keys))
        sources, targets = (
            np.concatenate([objects, subjects, every]),
            np.concatenate([subjects, objects, every]),
        )
        relations = np.concatenate([relations, relations + kinds // 2, np.full(len(keys), kinds - 1)])
        names, rows = np.unique(keys % symbols, return_inverse=True)
        rounds, rows = share_rounds(
            rows, np.stack([sources, targets, relations], axis=1), len(self.graph_layers)
        )
        for edges, _ in rounds:
            edges[:, 0] = edges[:, 0] * kinds + edges[:, 2]
        return names, rounds, Grid.of(rows, np.bincount(keys // symbols))

    def encode(self, inputs: GataBatch) -> Tensor:
        vectors = self.word_projection(self.words.weight)
        text, actions = self.text_encoder(vectors, inputs.texts, [inputs.instructions, inputs.actions])
        words, nodes = inputs.words, inputs.graphs
        text, graph = words.fill(text.flatten(0, 1)), nodes.fill(self._encode_graph(vectors, inputs))
        text, graph = self.joint(text, words, graph, nodes)
        states = self.of_state(torch.cat([self.text_pool(text, words), self.graph_pool(graph, nodes)], dim=1))
        actions = self.of_action(inputs.actions.mean(actions))
        return (actions.index_select(0, inputs.action_rows) + states.index_select(0, inputs.owners)).relu_()

    def _encode_graph(self, vectors: Tensor, inputs: GataBatch) -> Tensor:
        means = inputs.name_words.mean(inputs.name_words.fill(vectors))
        nodes = torch.cat(
            [means[: len(inputs.names)], self.own_nodes.weight.index_select(0, inputs.names)], dim=1
        )
        relations = torch.cat([means[len(inputs.names) :], self.own_relations.weight], dim=1)
        for layer, plan in zip(self.graph_layers, inputs.rounds, strict=True):
            nodes = layer(nodes, relations[:, None], plan)
        return nodes


def _pad(rows: list[list[int]]) -> np.ndarray:
    longest = max(map(len, rows))
    return np.array([row + [-1] * (longest - len(row)) for row in rows])


def _unpad(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of all rows laid end to end, and how many each row has."""
    return rows[rows >= 0], (rows >= 0).sum(axis=1)
