"""What the agents ask of a network."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from verbgym.agents.batch import Batch


class Network(nn.Module, ABC):
    width: int

    @abstractmethod
    def prepare(self, batch: Batch, rng: np.random.Generator | None = None) -> Any:
        """The input of `forward`, which a copy of this network can read too. With `rng`, it may add noise."""

    @abstractmethod
    def forward(self, inputs: Any) -> Tensor:
        """(all actions, width): a vector for each available action, in its observation."""

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=next(self.parameters()).device)
