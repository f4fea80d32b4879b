"""KL-regularised actor-critic with a frozen LM prior: Eq. 4 and 5 of the MIPO paper."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from verbgym.agents.batch import Batch
from verbgym.agents.distributions import Distribution, softmax
from verbgym.agents.gata import make_critic
from verbgym.agents.offpolicy.episodes import Episode
from verbgym.agents.offpolicy.policies import Critic, Estimates, QPolicy
from verbgym.agents.offpolicy.settings import ActorSettings, KlSettings
from verbgym.agents.offpolicy.trainer import Metrics, Minibatch, QTrainer
from verbgym.agents.optimizer import Optimizer
from verbgym.agents.policy import Inputs, TorchAgent, seeded, to_host
from verbgym.agents.prior.adaptation import Adaptation, prior_of
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs
from verbgym.agents.settings import linear
from verbgym.agents.transfer import to_device
from verbgym.wrappers.language_model import LanguageModel

ALPHA_RATE = 0.01
"""With `target_kl`, the most that log α moves for each update of the critic."""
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

    def __init__(self, width: int, alpha: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(
                nn.Linear(width, width),
                nn.ReLU(True),
                nn.Linear(width, width),
                nn.ReLU(True),
                nn.Linear(width, 1),
            )
        )
        self.register_buffer("alpha", torch.tensor(float(alpha)))


class ActorPolicy(QPolicy):
    """Samples from the actor's logits."""

    def __init__(self, critic: Critic, settings: ActorSettings, device: str) -> None:
        super().__init__(critic, device)
        self.settings, self.actor = settings, Actor(critic.network.width, settings.alpha_start)

    def rank(self, inputs: Inputs, estimates: Estimates) -> Tensor:
        logits = inputs.lay_out(self.actor.layers(estimates.hidden.detach()).squeeze(1))
        if self.settings.actor_reads_q:  # Eq. 5 is least at logits Q / α + log prior
            logits = logits + estimates.q.detach() / self.actor.alpha
        return inputs.masked(logits)

    def columns(self, obs: Any) -> dict[str, Tensor]:
        inputs = self.read(Batch.from_obs(obs))
        return {"policy": self(inputs).softmax(dim=1), "q": self.critic(inputs).q}

    def distribution(self, inputs: Inputs, logits: Tensor) -> Distribution:
        """Return the policy as the losses see it."""
        return softmax(logits, inputs.mask, self.settings.policy_uniform)


class ActorCriticTrainer(QTrainer):
    """Trains the critic on Eq. 4 and the actor on Eq. 5."""

    def __init__(self, agent: "GataKl", make_envs: MakeEnvs, adaptation: Adaptation | None = None) -> None:
        super().__init__(agent, make_envs, adaptation)
        self.scorer, self.alpha = agent.load_scorer(), self.policy.actor.alpha
        rate, max_norm = self.settings.actor.actor_learning_rate, self.settings.critic.max_grad_norm
        self.actor_optimizer = Optimizer(self.policy.actor, rate, max_norm)
        self.parts |= {"scorer": self.scorer, "actor_optimizer": self.actor_optimizer}
        if not self.settings.critic.double:  # only then does the target's actor act
            self.parts["target_actor"] = self.target.actor

    def schedule(self, progress: float) -> None:
        super().schedule(progress)
        actor = self.settings.actor
        if actor.target_kl is None:
            self.alpha.fill_(
                linear(actor.alpha_start, actor.alpha_end, progress / self.settings.exploration.anneal)
            )
        self.target.actor.alpha.copy_(self.alpha)

    def remember(self, episode: Episode) -> None:
        super().remember(episode)
        self.scorer.expect(Batch.from_states(list(dict.fromkeys(episode.states))))

    def index_sample(self, batch: Batch, actions: np.ndarray, number: int) -> tuple[Inputs, np.ndarray]:
        if number % self.settings.actor.actor_period:
            return super().index_sample(batch, actions, number)
        return self.policy.index(batch, self.rng)._replace(texts=self.scorer.index(batch)), actions[:, None]

    def index_next(self, batch: Batch) -> Inputs:
        return super().index_next(batch)._replace(texts=self.scorer.index(batch))

    def prior_in(self, states: Inputs) -> Distribution | None:
        return states.texts and prior_of(self.scorer.target_scores(states.texts), states, self.settings.prior)

    def next_values(self, inputs: Inputs) -> Tensor:
        (q, logits), prior = self.look_ahead(inputs), self.prior_in(inputs)
        assert prior
        return soft_value(q, self.policy.distribution(inputs, logits), prior, self.target.actor.alpha)

    def update(self, minibatch: Minibatch) -> tuple[Tensor, Metrics]:
        states, prior, actor = minibatch.states, minibatch.prior, self.settings.actor
        estimates = self.policy.critic(states)
        errors, metrics = self.update_critic(minibatch, estimates.q)
        if prior is None:
            return errors, metrics
        policy = self.policy.distribution(states, self.policy.rank(states, estimates))
        loss = (minibatch.weights * actor_loss(estimates.q, policy, prior, self.alpha)).mean()
        self.actor_optimizer.minimize(loss)
        kl = policy.kl_from(prior).detach().mean()
        if actor.target_kl is not None:
            excess = (kl / actor.target_kl - 1).clamp(max=1)
            self.alpha.mul_((ALPHA_RATE * actor.actor_period * excess).exp()).clamp_(*ALPHA_RANGE)
        return errors, metrics | {"actor_loss": loss.detach(), "kl": kl, "alpha": self.alpha.clone()}


class GataKl(TorchAgent):
    """This agent's actor and critic are penalised for diverging from a frozen language model's prior.

    Acting does not load the language model. Training and `explain` do.
    """

    settings_type: ClassVar[type[KlSettings]] = KlSettings
    samples = True
    scorer: Scorer | None = None

    def make_policy(self) -> ActorPolicy:
        critic = make_critic(self)
        with seeded(self.rng):
            return ActorPolicy(critic, self.settings.actor, self.device)

    def load_scorer(self) -> Scorer:
        """Return the scorer, whose language model is loaded on the first call."""
        self.scorer = self.scorer or self.make_scorer(LanguageModel(self.settings.language.lm, self.device))
        return self.scorer

    def make_scorer(self, lm: LanguageModel) -> Scorer:
        return Scorer(lm, self.vocabulary)

    def start_training(self, make_envs: MakeEnvs) -> None:
        self.trainer = ActorCriticTrainer(self, make_envs)

    @torch.no_grad()
    def explain(self, obs: Any) -> dict[str, np.ndarray]:
        scorer, batch = self.load_scorer(), Batch.from_obs(obs)
        inputs = to_device(Inputs(batch.mask, texts=scorer.index(batch)), self.device)
        prior = prior_of(scorer.target_scores(inputs.texts), inputs, self.settings.prior)
        return super().explain(obs) | {"prior": to_host(prior.probs[0])}
