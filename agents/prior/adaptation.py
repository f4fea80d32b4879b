"""The prior that LM scores give, and its training toward a teacher's actions."""

import math

import torch
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.offpolicy.distributions import Distribution, softmax
from verbgym.agents.offpolicy.optimizer import Optimizer
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import Tree
from verbgym.agents.settings import AdaptationSettings, PriorSettings


def prior_of(scores: Tensor, batch: Batch, settings: PriorSettings) -> Distribution:
    logits = batch.pad(scores / settings.temperature, -math.inf)
    return softmax(logits, batch.mask(scores.device), settings.prior_uniform)


def prior_loss(teacher: Tensor, prior: Distribution) -> Tensor:
    """Eq. 6, negated: the likelihood under the prior of the teacher's (B, A) probabilities."""
    return -(teacher * prior.log_probs).sum(dim=1).mean()


class Adaptation:
    def __init__(self, scorer: Scorer, settings: AdaptationSettings) -> None:
        self.scorer, self.settings = scorer, settings
        self.optimizer = Optimizer(scorer.adapter, settings.prior_learning_rate, settings.max_grad_norm)
        self.changed = False

    def update(self, batch: Batch, teacher: Tensor) -> Tensor:
        loss = prior_loss(teacher, prior_of(self.scorer.scores(batch), batch, self.settings))
        self.optimizer.minimize(loss)
        self.changed = True
        return loss.detach()

    @torch.no_grad()
    def copy_target(self) -> None:
        if self.changed:
            self.scorer.copy_target()
        self.changed = False

    def state_dict(self) -> Tree:
        return {"optimizer": self.optimizer.state_dict(), "changed": self.changed}

    def load_state_dict(self, state: Tree) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
        self.changed = state["changed"]
