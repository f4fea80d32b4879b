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
from verbgym.agents.networks.text_encoder import (
    AttentionPool,
    ContextQueryAttention,
    TextEncoder,
    masked_mean,
)
from verbgym.envs.text.vocabulary import Vocabulary

WORD_WIDTH, NODE_WIDTH, RELATION_WIDTH, BOTTLENECK = 300, 100, 32, 3


@cache
def _tokenizer() -> Any:
    import spacy

    return spacy.blank("en").tokenizer


class Phrases(NamedTuple):
    """Each distinct string once."""

    words: Any  # (distinct, length); -1 pads
    rows: Any  # which of them each instruction or action is


class GataBatch(NamedTuple):
    """The network's input: arrays at first, and tensors on its device."""

    instructions: Phrases
    actions: Phrases
    owners: Any  # (all actions,)
    names: Any  # (distinct symbols,) among the nodes
    name_words: Any  # (distinct symbols, most words); -1 pads
    nodes: Any  # (all nodes,): which of `names` each one has
    edges: Any  # (source node × relations + relation, target node)
    node_grid: Any  # (B, most nodes): each observation's nodes; -1 pads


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

    def forward(self, nodes: Tensor, relations: Tensor, edges: Tensor) -> Tensor:
        of_node, of_relation = self.bottleneck.weight.split([nodes.shape[1], relations.shape[1]], dim=2)
        offsets = (of_relation @ relations[..., None]).flatten()
        messages = torch.addmm(offsets, nodes, of_node.flatten(0, 1).T).view(-1, BOTTLENECK)
        update = self.expand(sum_along(messages, edges, len(nodes))).relu()
        return torch.lerp(self.skip(nodes), update, self.gate(update).sigmoid())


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
        self.symbol_words = numbered[: len(vocabulary)]
        self.relation_words: Tensor
        self.register_buffer("relation_words", torch.tensor(numbered[len(vocabulary) :]), persistent=False)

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
        symbols, kinds = len(self.symbol_words), len(self.relation_words)
        observations = np.repeat(np.arange(len(batch)), batch.triplet_counts)
        keys, ends = np.unique(observations[:, None] * symbols + batch.triplets[:, :2], return_inverse=True)
        (subjects, objects), relations = ends.T, self.relation_numbers[batch.triplets[:, 2]]
        every = np.arange(len(keys))
        sources = [
            objects * kinds + relations,
            subjects * kinds + relations + kinds // 2,
            every * kinds + kinds - 1,
        ]
        edges = np.stack([np.concatenate(sources), np.concatenate([subjects, objects, every])], axis=1)
        names, nodes = np.unique(keys % symbols, return_inverse=True)
        return GataBatch(
            instructions=self._phrases(batch.instructions),
            actions=self._phrases(batch.actions),
            owners=batch.owners,
            names=names,
            name_words=self.symbol_words[names],
            nodes=nodes,
            edges=edges,
            node_grid=_grid(every, np.bincount(keys // symbols)),
        ), np.arange(len(batch.actions))

    def _phrases(self, rows: np.ndarray) -> Phrases:
        book = Phrasebook()
        numbers = book.number(rows)
        words = self.symbol_words[np.frombuffer(b"".join(book), np.int16)].reshape(len(book), -1)
        return Phrases(_grid(words[words >= 0], (words >= 0).sum(axis=1)), numbers)

    def encode(self, inputs: GataBatch) -> Tensor:
        vectors = self.word_projection(self.words.weight)
        rows, text_mask = inputs.instructions.rows, inputs.instructions.words >= 0
        text = self.text_encoder(_look_up(vectors, inputs.instructions.words), text_mask)
        text, text_mask = text.index_select(0, rows), text_mask[rows]
        graph, graph_mask = (
            _look_up(self._encode_graph(vectors, inputs), inputs.node_grid),
            inputs.node_grid >= 0,
        )

        text, graph = (
            self.joint(text, text_mask, graph, graph_mask),
            self.joint(graph, graph_mask, text, text_mask),
        )
        text = self.text_pool(text, text_mask)
        graph = self.graph_pool(graph, graph_mask)
        states = self.of_state(torch.cat([text, graph], dim=1))

        mask = inputs.actions.words >= 0
        actions = self.of_action(
            masked_mean(self.text_encoder(_look_up(vectors, inputs.actions.words), mask), mask)
        )
        return (actions.index_select(0, inputs.actions.rows) + states.index_select(0, inputs.owners)).relu()

    def _encode_graph(self, vectors: Tensor, inputs: GataBatch) -> Tensor:
        def named(words: Tensor, own: Tensor) -> Tensor:
            return torch.cat([masked_mean(_look_up(vectors, words), words >= 0), own], dim=1)

        relations = named(self.relation_words, self.own_relations.weight)
        nodes = named(inputs.name_words, self.own_nodes.weight[inputs.names]).index_select(0, inputs.nodes)
        for layer in self.graph_layers:
            nodes = layer(nodes, relations, inputs.edges)
        return nodes


def _look_up(table: Tensor, rows: Tensor) -> Tensor:
    """Padding gets row 0, which masks then hide."""
    return table.index_select(0, rows.clamp(min=0).flatten()).view(*rows.shape, -1)


def _grid(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Rows of `counts` values each, padded with -1."""
    grid = np.full((len(counts), counts.max()), -1)
    grid[np.arange(counts.max()) < counts[:, None]] = values
    return grid


def _pad(rows: list[list[int]]) -> np.ndarray:
    return _grid(np.array([value for row in rows for value in row]), np.array([len(row) for row in rows]))
