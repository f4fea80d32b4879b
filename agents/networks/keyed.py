"""Weights that go by words, not by symbol ids, so that they fit an env with another vocabulary."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn


class Keyed(nn.Module):
    """One row of weights for each key. Loading matches rows by key, and zeroes those that it lacks."""

    def __init__(self, keys: Iterable[str], *shape: int, std: float) -> None:
        super().__init__()
        self.rows = {key: row for row, key in enumerate(dict.fromkeys(keys))}
        self.weight = nn.Parameter(std * torch.randn(len(self.rows), *shape))

    def get_extra_state(self) -> list[str]:
        return list(self.rows)

    def set_extra_state(self, state: Any) -> None:
        """The keys stay those of this env; the rows have been matched to them by now."""

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        saved, keys = state[f"{prefix}weight"], state[f"{prefix}_extra_state"]
        rows = {key: row for row, key in enumerate(keys)}
        with_zeros = torch.cat([saved, torch.zeros_like(saved[:1])])
        state[f"{prefix}weight"] = with_zeros[[rows.get(key, len(saved)) for key in self.rows]]
        super()._load_from_state_dict(state, prefix, *args)
