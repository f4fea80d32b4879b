"""One clipped gradient step of Adam, RAdam or SOAP."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.radam import radam

from verbgym.agents.protocol import Tree

_MOMENTS = ("exp_avg", "exp_avg_sq")


def _flatten(tensors: list[Any]) -> Tensor:
    return torch.cat([tensor.view(-1) for tensor in tensors])


class Optimizer:
    """Calls torch's functional optimizers. Its classes would import its compiler, which takes a second."""

    betas = 0.9, 0.999

    def __init__(
        self, module: nn.Module, rate: float, max_norm: float, kind: str = "adam", epsilon: float = 1e-8
    ) -> None:
        self.parameters, self.rate, self.max_norm = list(module.parameters()), rate, max_norm
        self.kind, self.epsilon = kind, epsilon
        self.fused = kind != "radam" and self.parameters[0].device.type in ("cpu", "cuda")
        self.state = self.first_state()

    def first_state(self) -> list[dict[str, Tensor]]:
        """Return the tensors that a checkpoint holds, as they are before any step."""
        if self.kind != "radam":
            return [self.moments_for(weights) for weights in self.parameters]
        # Torch has no fused RAdam, so it steps one flat tensor, of which these are views.
        self.flat = self.moments_for(_flatten(self.parameters).detach())
        parts = zip(*(self._split(self.flat[moment]) for moment in _MOMENTS), strict=True)
        return [{"step": self.flat["step"]} | dict(zip(_MOMENTS, own, strict=True)) for own in parts]

    def _split(self, flat: Tensor) -> list[Tensor]:
        parts = flat.split([weights.numel() for weights in self.parameters])
        return [part.view_as(weights) for part, weights in zip(parts, self.parameters, strict=True)]

    def moments_for(self, weights: Tensor) -> dict[str, Tensor]:
        """Return Adam's first state for one tensor."""
        step = torch.zeros((), device=weights.device if self.fused else "cpu")
        return {"step": step} | {moment: torch.zeros_like(weights) for moment in _MOMENTS}

    def minimize(self, loss: Tensor) -> None:
        """Take one step down the gradient of `loss`."""
        grads = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            self.descend([grad.contiguous() for grad in grads])

    def descend(self, grads: list[Tensor]) -> None:
        """Change the weights, given their gradients."""
        flat = _flatten(grads)
        if self.kind == "radam":
            weights = _flatten(self.parameters)
            self.adam_step([weights], [flat.mul_(self.clipping(flat))], [self.flat])
            torch._foreach_copy_(tuple(self.parameters), self._split(weights))
        else:
            self.adam_step(self.parameters, list(torch._foreach_mul(grads, self.clipping(flat))), self.state)

    def clipping(self, flat: Tensor) -> Tensor:
        """Return the factor that brings a gradient's norm down to `max_norm`."""
        return (self.max_norm / (torch.linalg.vector_norm(flat) + 1e-6)).clamp(max=1)

    def adam_step(self, weights: list[Any], grads: list[Tensor], state: list[dict[str, Tensor]]) -> None:
        """Apply Adam's or RAdam's rule to any tensors."""
        means, squares, steps = ([own[key] for own in state] for key in (*_MOMENTS, "step"))
        rule: dict[str, Any] = {"beta1": self.betas[0], "beta2": self.betas[1], "eps": self.epsilon}
        rule |= {"lr": self.rate, "weight_decay": 0.0}
        if self.kind == "radam":
            radam(weights, grads, means, squares, steps, foreach=True, **rule)
        else:
            adam(
                weights,
                grads,
                means,
                squares,
                [],
                steps,
                fused=self.fused,
                amsgrad=False,
                maximize=False,
                **rule,
            )

    def state_dict(self) -> Tree:
        return {"state": dict(enumerate(self.state))}

    def load_state_dict(self, state: Tree) -> None:
        for number, saved in state["state"].items():
            for key, tensor in self.state[number].items():
                tensor.copy_(saved[key])


class Soap(Optimizer):
    """SOAP (Vyas et al., 2024): Adam, run in the eigenbases of each matrix's gradients.

    These small networks learn from far fewer updates with it. A side of a matrix that is longer than
    `LONGEST_SIDE` is not rotated. A tensor of more dimensions is a table, whose rows are rotated.
    """

    LONGEST_SIDE = 128
    PERIOD = 16
    """The bases follow the gradients once in this many steps, and more often at first."""
    TABLE_GAIN = 6
    """A table's rows start far larger than a layer's weights, so they take larger steps."""
    betas = 0.8, 0.9

    def first_state(self) -> list[dict[str, Tensor]]:
        sizes = [weights.numel() for weights in self.parameters]
        self.rotated, self.change = self.parameters[0].new_zeros(2, sum(sizes))
        common = self.moments_for(self.change) | {"count": torch.zeros((), dtype=torch.long)}
        views = (flat.split(sizes) for flat in (self.rotated, self.change, common["exp_avg"]))
        self.matrices = [_Matrix(*parts) for parts in zip(self.parameters, *views, strict=True)]
        return [common, *(matrix.state for matrix in self.matrices)]

    def descend(self, grads: list[Tensor]) -> None:
        count = int(self.state[0]["count"].add_(1))
        observe = count < self.PERIOD or count % 2 == 0
        turn = self.PERIOD % count == 0 or count % self.PERIOD == 0
        for matrix, grad in zip(self.matrices, grads, strict=True):
            matrix.take(grad, observe, turn)
        self.rotated *= self.clipping(self.rotated)  # rotation keeps the norm
        self.adam_step([self.change.zero_()], [self.rotated], self.state[:1])
        for matrix in self.matrices:
            matrix.apply_change()


class _Matrix:
    """A tensor of weights as a matrix, with its parts of SOAP's flat tensors, which are in its bases."""

    def __init__(self, weights: Tensor, *parts: Tensor) -> None:
        shape = weights.numel() // weights.shape[-1], weights.shape[-1]
        self.weights, self.rotated, self.change, self.mean = (
            t.view(shape) for t in (weights.detach(), *parts)
        )
        self.gain, sides = (Soap.TABLE_GAIN, [1]) if weights.dim() > 2 else (1, [0, 1])
        sides = [side for side in sides if min(shape) > 1 and shape[side] <= Soap.LONGEST_SIDE]
        self.bases = {side: torch.eye(shape[side], device=weights.device) for side in sides}
        self.covariances = {side: torch.zeros_like(basis) for side, basis in self.bases.items()}
        self.state = {f"basis{side}": basis for side, basis in self.bases.items()}
        self.state |= {f"covariance{side}": square for side, square in self.covariances.items()}

    def take(self, grad: Tensor, observe: bool, turn: bool) -> None:
        """Write a gradient to `rotated`. It may first count toward the covariances, and the bases turn."""
        grad = grad.view(self.weights.shape)
        for side, covariance in self.covariances.items() if observe else ():
            columns = grad if side else grad.T
            covariance.addmm_(columns.T, columns, beta=0.95)
        if turn and self.bases:
            mean = self._rotate(self.mean, back=True)
            for side, basis in self.bases.items():  # one step of power iteration
                covariance = self.covariances[side]
                scaled = covariance / (covariance.diagonal().sum() + 1e-30)
                basis.copy_(torch.linalg.qr(torch.addmm(basis, scaled, basis, beta=1e-6)).Q)
            self.mean.copy_(self._rotate(mean))
        self.rotated.copy_(self._rotate(grad))

    def apply_change(self) -> None:
        self.weights.add_(self._rotate(self.change, back=True), alpha=self.gain)

    def _rotate(self, matrix: Tensor, back: bool = False) -> Tensor:
        for side, basis in self.bases.items():
            basis = basis.T if back else basis
            matrix = matrix.mm(basis) if side else basis.T.mm(matrix)
        return matrix


def make_optimizer(
    kind: str, module: nn.Module, rate: float, max_norm: float, epsilon: float = 1e-8
) -> Optimizer:
    """Return the optimizer that the setting `optimizer` names."""
    return (Soap if kind == "soap" else Optimizer)(module, rate, max_norm, kind, epsilon)
