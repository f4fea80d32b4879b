"""What the agents ask of a network."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from torch import Tensor, nn

from verbgym.agents.batch import Batch
from verbgym.agents.transfer import to_device


class Network(nn.Module, ABC):
    """Gives each available action a vector of `width` numbers, from `network(network.prepare(batch))`."""

    width: int

    @abstractmethod
    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> tuple[Any, np.ndarray]:
        """Return the arrays that `encode` reads, and each action's row in its output.

        Actions that the network cannot tell apart may share a row. With `rng`, it may add noise.
        """

    @abstractmethod
    def encode(self, inputs: Any) -> Tensor:
        """Return (rows, width), from those arrays as tensors."""

    def prepare(self, batch: Batch, rng: np.random.Generator | None = None) -> Any:
        """Return the input of `forward`, on the network's device."""
        return to_device(self.index(batch, rng), next(self.parameters()).device)

    def forward(self, prepared: Any) -> Tensor:
        """Return (all actions, width): a vector for each available action, in its observation."""
        inputs, rows = prepared
        return self.encode(inputs).index_select(0, rows)
