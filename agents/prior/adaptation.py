"""The prior that LM scores give, and its training toward a teacher's actions."""

from typing import Any, Protocol

import numpy as np
from torch import Tensor

from verbgym.agents.distributions import Distribution, softmax
from verbgym.agents.optimizer import Optimizer
from verbgym.agents.policy import Inputs
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.prior.settings import PriorSettings
from verbgym.agents.protocol import Tree


def prior_of(scores: Tensor, inputs: Inputs, settings: PriorSettings) -> Distribution:
    """Turn (B, A) LM scores into the prior."""
    return softmax(inputs.masked(scores / settings.temperature), inputs.mask, settings.prior_uniform)


def prior_loss(teacher: Tensor, prior: Distribution) -> Tensor:
    """Eq. 6, negated: the likelihood under the prior of the teacher's (B, A) probabilities."""
    return -(teacher * prior.log_probs).sum(dim=1).mean()


class Teacher(Protocol):
    """Keeps some of the episodes played, and says which actions the prior should favour in their states."""

    name: str
    """Its key in a checkpoint."""

    def add(self, episode: Any) -> None: ...

    def sample(self, size: int, rng: np.random.Generator, policy: Any) -> tuple[Inputs, Tensor]:
        """Return states with their texts, and the (B, A) probabilities to learn, on the device."""


class Adaptation:
    """Trains the part of a scorer that adapts. `settings` are those of `mipo` or `gata-csm`."""

    def __init__(self, scorer: Scorer, teacher: Teacher, settings: Any) -> None:
        self.scorer, self.teacher, self.settings = scorer, teacher, settings
        own = settings.adaptation
        self.optimizer = Optimizer(scorer.adapter, own.prior_learning_rate, settings.critic.max_grad_norm)
        self.rate, self.changed = own.prior_updates, False
        self.parts = {teacher.name: teacher, "adaptation": self}
        """What a checkpoint holds of it."""

    def update(self, policy: Any, rng: np.random.Generator) -> Tensor:
        """Take one step on Eq. 6, and return the loss."""
        inputs, wanted = self.teacher.sample(self.settings.critic.batch_size, rng, policy)
        loss = prior_loss(wanted, prior_of(self.scorer.scores(inputs.texts), inputs, self.settings.prior))
        self.optimizer.minimize(loss)
        self.changed = True
        return loss.detach()

    def copy_target(self) -> None:
        """Let the scorer's target follow, if anything was learnt since it last did."""
        if self.changed:
            self.scorer.copy_target()
        self.changed = False

    def state_dict(self) -> Tree:
        return {"optimizer": self.optimizer.state_dict(), "changed": self.changed}

    def load_state_dict(self, state: Tree) -> None:
        self.optimizer.load_state_dict(state["optimizer"])
        self.changed = state["changed"]
