"""The optimizers, against torch's own and on a problem whose best step is known."""

import copy

import pytest
import torch

from verbgym.agents.optimizer import make_optimizer


def regression():
    """Inputs that are stretched a hundredfold along directions that are not the axes."""
    torch.manual_seed(0)
    turn = torch.linalg.qr(torch.randn(8, 8)).Q
    inputs = torch.randn(256, 8) * torch.logspace(-2, 0, 8) @ turn
    targets = inputs @ torch.randn(8, 4) * 0.3
    return torch.nn.Linear(8, 4), lambda layer: (layer(inputs) - targets).square().mean()


@pytest.mark.parametrize(("kind", "reference"), [("adam", torch.optim.Adam), ("radam", torch.optim.RAdam)])
def test_the_steps_are_torchs(kind, reference):
    ours, loss = regression()
    theirs = copy.deepcopy(ours)
    optimizer, other = make_optimizer(kind, ours, 0.01, max_norm=0.1), reference(theirs.parameters(), 0.01)
    for _ in range(10):
        optimizer.minimize(loss(ours))
        other.zero_grad()
        loss(theirs).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.1)
        other.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_soap_solves_a_stretched_problem_far_better_than_adam():
    losses = {}
    for kind in ("adam", "soap"):
        layer, loss = regression()
        optimizer = make_optimizer(kind, layer, 0.03, max_norm=5)
        for step in range(150):
            optimizer.rate = 0.03 * (1 - step / 150)
            optimizer.minimize(loss(layer))
        losses[kind] = loss(layer).item()
    assert losses["soap"] < losses["adam"] / 100
