"""Sends many arrays to a device in one copy, since each copy costs a GPU far more than its bytes do."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

_ALIGNMENT = 8  # bytes, of the widest type


def to_device(tree: Any, device: torch.device | str) -> Any:
    """Turn the arrays in nested tuples and named tuples into tensors. All else stays as it is."""
    if torch.device(device).type == "cpu":
        return _map(torch.from_numpy, tree)
    arrays: list[np.ndarray] = []
    _map(arrays.append, tree)
    starts = np.cumsum([0, *(-(-array.nbytes // _ALIGNMENT) * _ALIGNMENT for array in arrays)]).tolist()
    packed = np.empty(starts[-1], np.uint8)
    for array, start in zip(arrays, starts, strict=False):
        packed[start : start + array.nbytes].view(array.dtype)[:] = array.ravel()
    moved, places = torch.from_numpy(packed).to(device), iter(starts)

    def unpack(array: np.ndarray) -> torch.Tensor:
        return moved[next(places) :][: array.nbytes].view(getattr(torch, array.dtype.name)).view(array.shape)

    return _map(unpack, tree)


def _map(function: Callable[[np.ndarray], Any], tree: Any) -> Any:
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), [_map(function, item) for item in tree])
    return function(tree) if isinstance(tree, np.ndarray) else tree
