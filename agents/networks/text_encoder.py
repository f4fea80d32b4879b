"""The encoder block and the attention layers of GATA's network. Padding reaches no output."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from verbgym.agents.networks.edges import weigh_along
from verbgym.agents.networks.layouts import Grid, Round, share_rounds

CONVOLUTIONS, KERNEL = 5, 5


class Texts(NamedTuple):
    """Strings for the convolutions, which compute once what several have in common, such as a beginning."""

    words: Any  # of each distinct pair of a word and a position
    positions: Any
    rounds: tuple[Round, ...]


def index_texts(words: np.ndarray, lengths: np.ndarray) -> tuple[Texts, np.ndarray]:
    """From strings of words laid end to end, return `Texts` and each word's row after the convolutions."""
    strings, positions = (np.arange(lengths.max()) < lengths[:, None]).nonzero()
    pairs, rows = np.unique(words * len(words) + positions, return_inverse=True)
    around = positions[:, None] + np.arange(KERNEL) - KERNEL // 2
    targets, taps = ((around >= 0) & (around < lengths[strings, None])).nonzero()
    edges = np.stack([targets + taps - KERNEL // 2, targets, taps], axis=1)
    rounds, rows = share_rounds(rows, edges, CONVOLUTIONS)
    return Texts(pairs // len(words), pairs % len(words), rounds), rows


def position_encoding(positions: Tensor, width: int) -> Tensor:
    """Return (positions, width): the Transformer's sines and cosines of each position."""
    channels = torch.arange(width, device=positions.device)
    rates = 10_000 ** (-2 * (channels // 2) / width)
    return torch.sin(positions[:, None] * rates + channels % 2 * math.pi / 2)


class SelfAttention(nn.Module):
    """With one head, so the maps of queries and keys fold into one, as do those of contents and output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inputs = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width)
        for layer in (self.inputs, self.output):
            nn.init.normal_(layer.weight, std=1 / math.sqrt(width))

    def forward(self, values: Tensor, grid: Grid, residual: Tensor) -> Tensor:
        """Return `residual` plus what each of `values` reads."""
        of_query, of_key, of_content = self.inputs.weight.chunk(3)
        queries = values @ (of_query.T @ of_key)
        logits = torch.baddbmm(
            grid.padding, queries, values.mT.contiguous(), alpha=1 / math.sqrt(len(of_key))
        )
        contents = functional.linear(values, self.output.weight @ of_content, self.output.bias)
        return torch.baddbmm(residual, logits.softmax(dim=2), contents)


class AttentionPool(nn.Module):
    """Self-attention and a masked mean. The norm bounds the products that context-query attention makes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention, self.norm = SelfAttention(width), nn.LayerNorm(width)

    def forward(self, values: Tensor, grid: Grid) -> Tensor:
        return grid.mean(self.norm(self.attention(values, grid, values)))


class SeparableConvolution(nn.Module):
    """Convolves each channel along the text, mixes the channels, and adds its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.depthwise = nn.Conv1d(width, width, KERNEL, groups=width, bias=False)
        self.pointwise = nn.Linear(width, width)

    def forward(self, values: Tensor, plan: Round) -> Tensor:
        mixed = weigh_along(self.norm(values), self.depthwise.weight[:, 0].T, plan.edges, len(plan.own))
        return values.index_select(0, plan.own).add_(self.pointwise(mixed).relu_())


class TextEncoder(nn.Module):
    """Position encoding, convolutions, self-attention and a feed-forward layer; pre-normed and residual."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(SeparableConvolution(width) for _ in range(CONVOLUTIONS))
        self.attention_norm = nn.LayerNorm(width)
        self.attention = SelfAttention(width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(self, vectors: Tensor, texts: Texts, grids: list[Grid]) -> list[Tensor]:
        """Return the encoded words of each grid of strings, from the table of word vectors."""
        values = vectors.index_select(0, texts.words) + position_encoding(texts.positions, vectors.shape[1])
        for convolution, plan in zip(self.convolutions, texts.rounds, strict=True):
            values = convolution(values, plan)
        return [self._attend(grid.fill(values), grid) for grid in grids]

    def _attend(self, values: Tensor, grid: Grid) -> Tensor:
        values = self.attention(self.attention_norm(values), grid, values)
        return values + self.feed_forward(values)


class ContextQueryAttention(nn.Module):
    """QANet's attention from each item of a context to a query, with a trilinear similarity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.similarity = nn.Parameter(torch.randn(3, width) / math.sqrt(width))
        self.output = nn.Linear(4 * width, width, bias=False)

    def forward(self, text: Tensor, words: Grid, graph: Tensor, nodes: Grid) -> tuple[Tensor, Tensor]:
        """Return the text with the graph as its query, and the graph with the text as its query."""
        # A CPU multiplies batches of matrices twice as fast if the right one is not a transposed view.
        products = torch.bmm(text, (graph * self.similarity[2]).mT.contiguous())
        # A softmax along one side ignores the other side's own term of the similarity.
        of_words = functional.linear(text, self.similarity[:2]) + words.padding.mT
        of_nodes = functional.linear(graph, self.similarity[:2]) + nodes.padding.mT
        over_words = [(products + own[:, :, None]).softmax(dim=1) for own in of_words.unbind(2)]
        over_nodes = [(products + own[:, None]).softmax(dim=2) for own in of_nodes.mT.contiguous().unbind(1)]
        return (
            self._read(text, graph, over_nodes[1], over_words[0].mT),
            self._read(graph, text, over_words[1].mT, over_nodes[0]),
        )

    def _read(self, context: Tensor, query: Tensor, to_query: Tensor, to_context: Tensor) -> Tensor:
        read, echoed = torch.bmm(to_query, query), torch.bmm(to_query, torch.bmm(to_context, context))
        # Part by part, since laying the four side by side would cost a large copy.
        first, *maps = self.output.weight.chunk(4, dim=1)
        total = context.flatten(0, 1) @ first.T
        for part, weight in zip([read, context * read, echoed.mul_(context)], maps, strict=True):
            total.addmm_(part.flatten(0, 1), weight.T)
        return total.view_as(context)
