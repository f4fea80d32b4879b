"""Equations 4, 5 and 6 and Theorem 1 of the MIPO paper, against numbers worked out without our code."""

import math

import numpy as np
import pytest
import torch

from verbgym.agents.distributions import softmax
from verbgym.agents.gata_kl import actor_loss, soft_value
from verbgym.agents.offpolicy.trainer import critic_loss
from verbgym.agents.prior.adaptation import prior_loss


def distribution(rows):
    probs = torch.tensor(rows, dtype=torch.float64)
    return softmax(probs.log(), probs > 0)


# The second state has two actions, so its third column is padding.
Q = torch.tensor([[1.0, 2.0, 4.0], [3.0, -1.0, 0.0]], dtype=torch.float64)
POLICY = distribution([[1 / 2, 1 / 4, 1 / 4], [3 / 4, 1 / 4, 0]])
PRIOR = distribution([[1 / 4, 1 / 4, 1 / 2], [1 / 2, 1 / 2, 0]])
# E[Q] is 2 in both states. KL is (ln 2) / 4 = 0.173287, and (3 ln 3) / 4 − ln 2 = 0.130812.
VALUES = [2 - 0.5 * 0.173287, 2 - 0.5 * 0.130812]


def test_equation_4():
    values = soft_value(Q, POLICY, PRIOR, alpha=0.5)
    assert values.tolist() == pytest.approx(VALUES, abs=1e-6)
    # With rewards 1 and 0 and γ 0.9 the targets are 2.722021 and 1.741135. Huber's loss is quadratic on the
    # first error, 0.222021, and linear on the second, 1.741135.
    targets = torch.tensor([1.0, 0.0]) + 0.9 * values
    loss = critic_loss(torch.tensor([2.5, 0.0]).double(), targets, weights=torch.tensor([1.0, 0.5]))
    assert loss.item() == pytest.approx((0.222021**2 / 2 + 0.5 * 1.241135) / 2, abs=1e-6)


def test_equation_5():
    assert actor_loss(Q, POLICY, PRIOR, alpha=0.5).tolist() == pytest.approx([-v for v in VALUES], abs=1e-6)


def test_equation_6():
    likelihoods = [0.75 * math.log(1 / 4) + 0.25 * math.log(1 / 2), math.log(1 / 2)]
    assert prior_loss(POLICY.probs, PRIOR).item() == pytest.approx(-sum(likelihoods) / 2)


def test_the_uniform_share_goes_to_available_actions_only():
    mixed = softmax(torch.tensor([[0.0, -100.0, -math.inf]]), torch.tensor([[True, True, False]]), 0.1)
    assert mixed.probs[0].tolist() == pytest.approx([0.95, 0.05, 0])
    assert mixed.log_probs[0].tolist() == pytest.approx([math.log(0.95), math.log(0.05), 0])


def minimise(loss, shape):
    logits = torch.zeros(shape, dtype=torch.float64, requires_grad=True)
    mask = torch.ones(shape, dtype=torch.bool)
    optimizer = torch.optim.LBFGS(
        [logits], max_iter=300, tolerance_change=1e-14, line_search_fn="strong_wolfe"
    )

    def closure():
        optimizer.zero_grad()
        value = loss(softmax(logits, mask))
        value.backward()
        return value

    optimizer.step(closure)
    return softmax(logits.detach(), mask).probs


def test_equation_5_is_least_at_the_closed_form_of_equation_2():
    q, prior = Q[:1], distribution([[1 / 4, 1 / 4, 1 / 2]])
    expected = np.array([0.25 * math.exp(1 / 2), 0.25 * math.exp(2 / 2), 0.5 * math.exp(4 / 2)])
    found = minimise(lambda policy: actor_loss(q, policy, prior, 2.0).sum(), (1, 3))
    assert found[0].tolist() == pytest.approx(expected / expected.sum(), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_theorem_1_each_half_step_improves_the_objective(seed):
    """Six states share two texts. Our losses take the steps; plain linear algebra gives the objective."""
    rng, gamma, alpha = np.random.default_rng(seed), 0.9, 0.5
    moves, rewards = rng.dirichlet(np.full(6, 0.3), (6, 3)), rng.normal(size=(6, 3))
    texts = np.array([0, 0, 0, 1, 1, 1])

    def visits(policy):
        chain = np.einsum("sa,sat->st", policy, moves)
        return (1 - gamma) * np.linalg.solve(np.eye(6) - gamma * chain.T, np.full(6, 1 / 6))

    def objective(policy, prior):
        return visits(policy) @ (policy * (rewards - alpha * np.log(policy / prior[texts]))).sum(axis=1)

    def improved_policy(policy, prior):
        own, others, q = distribution(policy), distribution(prior[texts]), torch.zeros(6, 3).double()
        for _ in range(250):
            q = torch.tensor(rewards) + gamma * torch.tensor(moves) @ soft_value(q, own, others, alpha)
        return minimise(lambda new: actor_loss(q, new, others, alpha).sum(), (6, 3)).numpy()

    def adapted_prior(policy):
        teacher = torch.tensor(visits(policy)[:, None] * policy)

        def loss(new):
            return prior_loss(teacher, type(new)(new.probs[texts], new.log_probs[texts]))

        return minimise(loss, (2, 3)).numpy()

    policy, prior = rng.dirichlet(np.ones(3), 6), rng.dirichlet(np.ones(3), 2)
    objectives = [objective(policy, prior)]
    for _ in range(4):
        policy = improved_policy(policy, prior)
        objectives.append(objective(policy, prior))
        prior = adapted_prior(policy)
        objectives.append(objective(policy, prior))
    assert (np.diff(objectives) > 0).all()
