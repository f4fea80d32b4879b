"""Sums and maxima along edge lists.

On a CPU, torch would write out a row for each edge, twice more for the gradient. Fused kernels do not.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from verbgym.envs.jit import kernel


def sum_along(values: Tensor, edges: Tensor, size: int) -> Tensor:
    """(size, width): `values[source]` summed into each target, for `edges` of (source, target)."""
    if values.device.type == "cpu":
        return _Sum.apply(values, edges, size)
    return plain_sum(values, edges, size)


def weigh_along(values: Tensor, gains: Tensor, edges: Tensor, size: int) -> Tensor:
    """(size, width): the sum of `values[source] * gains[kind]`, for `edges` of (source, target, kind)."""
    if values.device.type == "cpu":
        return _Weigh.apply(values, gains, edges, size)
    return plain_weigh(values, gains, edges, size)


def max_along(values: Tensor, gains: Tensor, edges: Tensor, size: int) -> Tensor:
    """(size, width): the largest of 0 and `values[source] * gains[kind]`, for (source, target, kind)."""
    if values.device.type == "cpu":
        return _Max.apply(values, gains, edges, size)
    return plain_max(values, gains, edges, size)


def plain_sum(values: Tensor, edges: Tensor, size: int) -> Tensor:
    """Compute `sum_along` with torch's own operations, on any device."""
    return values.new_zeros(size, values.shape[1]).index_add(0, edges[:, 1], values[edges[:, 0]])


def plain_weigh(values: Tensor, gains: Tensor, edges: Tensor, size: int) -> Tensor:
    """Compute `weigh_along` with torch's own operations, on any device."""
    messages = values[edges[:, 0]] * gains[edges[:, 2]]
    return values.new_zeros(size, values.shape[1]).index_add(0, edges[:, 1], messages)


def plain_max(values: Tensor, gains: Tensor, edges: Tensor, size: int) -> Tensor:
    """Compute `max_along` with torch's own operations, on any device."""
    messages = values[edges[:, 0]] * gains[edges[:, 2]]
    targets = edges[:, 1:2].long().expand_as(messages)
    return values.new_zeros(size, values.shape[1]).scatter_reduce(0, targets, messages, "amax")


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, edges: Tensor, size: int) -> Tensor:
        ctx.edges, ctx.size = edges.numpy(), len(values)
        return torch.from_numpy(_sum(_array(values), ctx.edges, 0, 1, size))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return torch.from_numpy(_sum(_array(grads[0]), ctx.edges, 1, 0, ctx.size)), None, None


class _Weigh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, gains: Tensor, edges: Tensor, size: int) -> Tensor:
        ctx.inputs = _array(values), _array(gains), edges.numpy()
        return torch.from_numpy(_weigh(*ctx.inputs, (0, 2, 1), size))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (values, gains, edges), grad = ctx.inputs, _array(grads[0])
        value_grads = _weigh(grad, gains, edges, (1, 2, 0), len(values))
        gain_grads = _weigh(grad, values, edges, (1, 0, 2), len(gains))
        return torch.from_numpy(value_grads), torch.from_numpy(gain_grads), None, None


class _Max(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, gains: Tensor, edges: Tensor, size: int) -> Tensor:
        ctx.inputs = _array(values), _array(gains), edges.numpy()
        ctx.largest = _max(*ctx.inputs, size)
        return torch.from_numpy(ctx.largest)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        values, gains = _max_gradients(*ctx.inputs, ctx.largest, _array(grads[0]))
        return torch.from_numpy(values), torch.from_numpy(gains), None, None


# Unsigned indices need no check for wrapping round, which lets each inner loop be vectorised.
@kernel(nogil=True)
def _sum(values: np.ndarray, edges: np.ndarray, start: int, end: int, size: int) -> np.ndarray:
    out = np.zeros((size, values.shape[1]), values.dtype)
    for e in range(len(edges)):
        source, target = np.uintp(edges[e, start]), np.uintp(edges[e, end])
        for c in range(np.uintp(values.shape[1])):
            out[target, c] += values[source, c]
    return out


@kernel(nogil=True)
def _weigh(
    left: np.ndarray, right: np.ndarray, edges: np.ndarray, columns: tuple[int, int, int], size: int
) -> np.ndarray:
    """`columns` says where an edge holds its row of `left`, of `right` and of the result."""
    out = np.zeros((size, left.shape[1]), left.dtype)
    for e in range(len(edges)):
        i, j, k = (
            np.uintp(edges[e, columns[0]]),
            np.uintp(edges[e, columns[1]]),
            np.uintp(edges[e, columns[2]]),
        )
        for c in range(np.uintp(left.shape[1])):
            out[k, c] += left[i, c] * right[j, c]
    return out


@kernel(nogil=True)
def _max(values: np.ndarray, gains: np.ndarray, edges: np.ndarray, size: int) -> np.ndarray:
    out = np.zeros((size, values.shape[1]), values.dtype)
    for e in range(len(edges)):
        source, target, kind = np.uintp(edges[e, 0]), np.uintp(edges[e, 1]), np.uintp(edges[e, 2])
        for c in range(np.uintp(values.shape[1])):
            message = values[source, c] * gains[kind, c]
            out[target, c] = message if message > out[target, c] else out[target, c]
    return out


@kernel(nogil=True)
def _max_gradients(
    values: np.ndarray, gains: np.ndarray, edges: np.ndarray, out: np.ndarray, grad: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first edge that reaches a maximum takes its whole gradient."""
    zero = values.dtype.type(0)
    unclaimed, value_grads, gain_grads = grad.copy(), np.zeros_like(values), np.zeros_like(gains)
    for e in range(len(edges)):
        source, target, kind = np.uintp(edges[e, 0]), np.uintp(edges[e, 1]), np.uintp(edges[e, 2])
        for c in range(np.uintp(values.shape[1])):
            value, gain, largest, left = (
                values[source, c],
                gains[kind, c],
                out[target, c],
                unclaimed[target, c],
            )
            claimed = left if (value * gain == largest) & (largest > zero) else zero
            unclaimed[target, c] = left - claimed
            value_grads[source, c] += claimed * gain
            gain_grads[kind, c] += claimed * value
    return value_grads, gain_grads
