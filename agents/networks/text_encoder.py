"""The encoder block and the attention layers of GATA's network. Padding reaches no output."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

CONVOLUTIONS, KERNEL = 5, 5


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(n, length, width) and (n, length) to (n, width)."""
    return (values * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def position_encoding(length: int, width: int, device: torch.device) -> Tensor:
    """Return (length, width): the Transformer's sines and cosines of each position."""
    channels = torch.arange(width, device=device)
    rates = 10_000 ** (-2 * (channels // 2) / width)
    return torch.sin(torch.arange(length, device=device)[:, None] * rates + channels % 2 * math.pi / 2)


class SelfAttention(nn.Module):
    """With one head, so the maps of queries and keys fold into one, as do those of contents and output."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inputs = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width)
        for layer in (self.inputs, self.output):
            nn.init.normal_(layer.weight, std=1 / math.sqrt(width))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        of_query, of_key, of_content = self.inputs.weight.chunk(3)
        heads = values[:, None]
        read = functional.scaled_dot_product_attention(
            heads @ (of_query.T @ of_key), heads, heads, mask[:, None, None]
        )
        return functional.linear(read[:, 0], self.output.weight @ of_content, self.output.bias)


class AttentionPool(nn.Module):
    """Self-attention and a masked mean. The norm bounds the products that context-query attention makes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention, self.norm = SelfAttention(width), nn.LayerNorm(width)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        return masked_mean(self.norm(values + self.attention(values, mask)), mask)


class SeparableConvolution(nn.Module):
    """Convolves each channel along the text, and then mixes the channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.depthwise = nn.Conv1d(width, width, KERNEL, groups=width, bias=False)
        self.pointwise = nn.Linear(width, width)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        # As one channels-last image, which needs no transposed copy and has the quickest kernels.
        image = (self.norm(values) * mask[..., None])[None].permute(0, 3, 1, 2)
        kernel = self.depthwise.weight[:, :, None]
        mixed = functional.conv2d(image, kernel, padding=(0, KERNEL // 2), groups=len(kernel))
        return self.pointwise(mixed[0].permute(1, 2, 0)).relu_()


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

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        values = words + position_encoding(words.shape[1], words.shape[2], words.device)
        for convolution in self.convolutions:
            values = values + convolution(values, mask)
        values = values + self.attention(self.attention_norm(values), mask)
        return values + self.feed_forward(values)


class ContextQueryAttention(nn.Module):
    """QANet's attention from each item of a context to a query, with a trilinear similarity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.similarity = nn.Parameter(torch.randn(3, width) / math.sqrt(width))
        self.output = nn.Linear(4 * width, width, bias=False)

    def forward(self, context: Tensor, context_mask: Tensor, query: Tensor, query_mask: Tensor) -> Tensor:
        of_context, of_query, of_both = self.similarity
        similarity = (context * of_both + of_query) @ query.mT + (context @ of_context)[..., None]
        to_query = similarity.masked_fill(~query_mask[:, None], -math.inf).softmax(dim=2)
        to_context = similarity.masked_fill(~context_mask[..., None], -math.inf).softmax(dim=1)
        read, echoed = to_query @ query, to_query @ (to_context.mT @ context)
        # Part by part, since laying the four side by side would cost a large copy.
        first, *maps = self.output.weight.chunk(4, dim=1)
        total = context.flatten(0, 1) @ first.T
        for part, weight in zip([read, context * read, context * echoed], maps, strict=True):
            total.addmm_(part.flatten(0, 1), weight.T)
        return total.view_as(context)
