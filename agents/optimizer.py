"""One clipped gradient step of Adam or RAdam."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.radam import radam

from verbgym.agents.protocol import Tree

_MOMENTS = ("exp_avg", "exp_avg_sq")


class Optimizer:
    """Calls torch's functional optimizers. Its classes would import its compiler, which takes a second."""

    def __init__(
        self, module: nn.Module, rate: float, max_norm: float, kind: str = "adam", epsilon: float = 1e-8
    ) -> None:
        self.parameters, self.rate, self.max_norm = list(module.parameters()), rate, max_norm
        self.kind, self.epsilon = kind, epsilon
        self.fused = kind == "adam" and self.parameters[0].device.type in ("cpu", "cuda")
        self.state = [
            {"step": torch.zeros((), device=weights.device if self.fused else "cpu")}
            | {moment: torch.zeros_like(weights) for moment in _MOMENTS}
            for weights in self.parameters
        ]

    def minimize(self, loss: Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        grads = list(torch.autograd.grad(loss, self.parameters, materialize_grads=True))
        with torch.no_grad():
            grads = [grad.contiguous() for grad in grads]
            norm = torch.linalg.vector_norm(torch.cat([grad.view(-1) for grad in grads]))
            grads = list(torch._foreach_mul(grads, (self.max_norm / (norm + 1e-6)).clamp(max=1)))
            means, squares, steps = ([own[key] for own in self.state] for key in (*_MOMENTS, "step"))
            rule: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": self.epsilon, "weight_decay": 0.0}
            if self.kind == "radam":
                radam(self.parameters, grads, means, squares, steps, foreach=True, lr=self.rate, **rule)
            else:
                rule |= {"fused": self.fused, "amsgrad": False, "maximize": False}
                adam(self.parameters, grads, means, squares, [], steps, lr=self.rate, **rule)

    def state_dict(self) -> Tree:
        return {"state": dict(enumerate(self.state))}

    def load_state_dict(self, state: Tree) -> None:
        for number, saved in state["state"].items():
            for key, tensor in self.state[number].items():
                tensor.copy_(saved[key])
