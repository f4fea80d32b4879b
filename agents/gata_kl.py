"""KL-regularised actor-critic with a frozen LM prior: Eq. 4 and 5 of the MIPO paper."""

import math
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from verbgym.agents.batch import Batch
from verbgym.agents.offpolicy.distributions import Distribution, softmax
from verbgym.agents.offpolicy.episodes import Episode
from verbgym.agents.offpolicy.learner import Judgement, Learner, Metrics
from verbgym.agents.offpolicy.optimizer import Optimizer
from verbgym.agents.offpolicy.replay import Sample
from verbgym.agents.prior.adaptation import prior_of
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs
from verbgym.agents.settings import KlSettings
from verbgym.wrappers.language_model import LanguageModel

ALPHA_RATE = 0.01
"""With `target_kl`, the most that log α moves in one update."""
ALPHA_RANGE = (1e-4, 1.0)
"""The actor cannot copy the prior exactly, so a target that is too low would raise α without end."""


def soft_value(q: Tensor, policy: Distribution, prior: Distribution, alpha: Tensor | float) -> Tensor:
    """Eq. 4: the value that the critic bootstraps from, E_π[Q − α log(π / prior)], taken exactly."""
    return (policy.probs * q).sum(dim=1) - alpha * policy.kl_from(prior)


def actor_loss(q: Tensor, policy: Distribution, prior: Distribution, alpha: Tensor | float) -> Tensor:
    """Eq. 5, for each state: E_π[α log(π / prior) − Q]."""
    return -soft_value(q.detach(), policy, prior, alpha)


class Actor(nn.Module):
    """Reads the critic's hidden layer, and sends no gradient into it."""

    alpha: Tensor

    def __init__(self, width: int, settings: KlSettings) -> None:
        super().__init__()
        self.reads_q = settings.actor_reads_q
        self.layers = nn.Sequential(
            nn.Linear(width, width),
            nn.ReLU(True),
            nn.Linear(width, width),
            nn.ReLU(True),
            nn.Linear(width, 1),
        )
        self.register_buffer("alpha", torch.tensor(float(settings.alpha_start)))

    def forward(self, batch: Batch, judgement: Judgement) -> Tensor:
        logits = self.layers(judgement.hidden.detach()).squeeze(1)
        if self.reads_q:  # Eq. 5 is least at logits Q / α + log prior
            logits = logits + judgement.q.detach() / self.alpha
        return batch.pad(logits, -math.inf)


class GataKl(Learner):
    """Acting does not load the LM. Training and `explain` do."""

    settings_type: ClassVar[type[KlSettings]] = KlSettings
    samples = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        with self.seeded():
            self.actor = Actor(self.critic.network.width, self.settings).to(self.device)
        self.model["actor"] = self.actor

    def preferences(self, batch: Batch) -> Tensor:
        return self.actor(batch, self.critic.judge(batch))

    def policy(self, batch: Batch, judgement: Judgement) -> Distribution:
        return softmax(self.actor(batch, judgement), batch.mask(self.device), self.settings.policy_uniform)

    def target_prior(self, batch: Batch) -> Distribution:
        return prior_of(self.scorer.target_scores(batch), batch, self.settings)

    def columns(self, batch: Batch) -> dict[str, Tensor]:
        return super().columns(batch) | {"prior": self.target_prior(batch).probs[0]}

    @cached_property
    def scorer(self) -> Scorer:
        return self.make_scorer(LanguageModel(self.settings.lm, self.device))

    def make_scorer(self, lm: LanguageModel) -> Scorer:
        return Scorer(lm, self.vocabulary)

    def start_training(self, make_envs: MakeEnvs) -> None:
        super().start_training(make_envs)
        self.actor_optimizer = Optimizer(
            self.actor, self.settings.actor_learning_rate, self.settings.max_grad_norm
        )
        self.parts |= {"scorer": self.scorer, "actor_optimizer": self.actor_optimizer}

    def remember(self, episode: Episode) -> None:
        super().remember(episode)
        self.scorer.expect(Batch.from_states(episode.states))

    def learn(self, progress: float) -> Metrics:
        if self.settings.target_kl is None:
            self.actor.alpha.fill_(
                self.annealed(self.settings.alpha_start, self.settings.alpha_end, progress)
            )
        return super().learn(progress)

    def next_values(self, batch: Batch, online: Judgement, target_q: Tensor) -> Tensor:
        return soft_value(
            batch.pad(target_q), self.policy(batch, online), self.target_prior(batch), self.actor.alpha
        )

    def update(self, sample: Sample) -> tuple[Tensor, Metrics]:
        batch, targets = sample.states, self.td_targets(sample)
        judgement = self.critic.judge(batch, self.rng)
        q = batch.pad(judgement.q)
        errors, metrics = self.update_critic(
            sample, q.gather(1, self.tensor(sample.actions[:, None]))[:, 0], targets
        )

        policy, prior = self.policy(batch, judgement), self.target_prior(batch)
        loss = (self.tensor(sample.weights) * actor_loss(q, policy, prior, self.actor.alpha)).mean()
        self.actor_optimizer.minimize(loss)
        kl = policy.kl_from(prior).detach().mean()
        if self.settings.target_kl is not None:
            excess = (kl / self.settings.target_kl - 1).clamp(max=1)
            self.actor.alpha.mul_((ALPHA_RATE * excess).exp()).clamp_(*ALPHA_RANGE)
        return errors, metrics | {"actor_loss": loss.detach(), "kl": kl, "alpha": self.actor.alpha.clone()}
