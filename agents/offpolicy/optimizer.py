"""One clipped gradient step."""

import torch
from torch import Tensor, nn

from verbgym.agents.protocol import Tree


class Optimizer:
    def __init__(self, module: nn.Module, rate: float, max_norm: float, kind: str = "adam") -> None:
        self.parameters, self.max_norm = list(module.parameters()), max_norm
        self.inner: torch.optim.Optimizer
        if kind == "radam":
            self.inner = torch.optim.RAdam(self.parameters, rate, foreach=True)
        else:
            self.inner = torch.optim.Adam(self.parameters, rate, fused=True)

    def set_rate(self, rate: float) -> None:
        self.inner.param_groups[0]["lr"] = rate

    def minimize(self, loss: Tensor) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters, self.max_norm, foreach=True)
        self.inner.step()
        self.inner.zero_grad()

    def state_dict(self) -> Tree:
        return self.inner.state_dict()

    def load_state_dict(self, state: Tree) -> None:
        self.inner.load_state_dict(state)
