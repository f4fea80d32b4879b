"""MIPO: the KL-regularised actor-critic, with a prior that adapts to the policy (Eq. 6)."""

from collections import deque

import torch

from verbgym.agents.batch import Batch, State
from verbgym.agents.gata_kl import GataKl
from verbgym.agents.offpolicy.episodes import Episode, pack_states, unpack_states
from verbgym.agents.offpolicy.learner import Metrics
from verbgym.agents.prior.adaptation import Adaptation
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs, Tree
from verbgym.agents.settings import MipoSettings
from verbgym.wrappers.language_model import LanguageModel


class RecentStates(deque[State]):
    """Stands for the states that the current policy visits."""

    def state_dict(self) -> Tree:
        return pack_states(self)

    def load_state_dict(self, state: Tree) -> None:
        self.clear()
        self.extend(unpack_states(state))


class Mipo(GataKl):
    settings_type = MipoSettings

    stored_prior: Tree | None = None
    """What the LM had learnt when the weights were saved. It waits here until something loads the LM."""

    def make_scorer(self, lm: LanguageModel) -> Scorer:
        with self.seeded():
            scorer = Scorer(lm, self.vocabulary, self.settings.adapt)
        if self.stored_prior:
            scorer.set_weights(self.stored_prior)
        return scorer

    def get_weights(self) -> Tree:
        prior = self.scorer.target.state_dict() if "scorer" in vars(self) else self.stored_prior
        return {"model": super().get_weights(), "prior": prior}

    def set_weights(self, weights: Tree) -> None:
        super().set_weights(weights["model"])
        self.stored_prior = weights["prior"]
        if "scorer" in vars(self):
            self.scorer.set_weights(weights["prior"])

    def start_training(self, make_envs: MakeEnvs) -> None:
        super().start_training(make_envs)
        self.recent = RecentStates(maxlen=self.settings.recent_size)
        self.adaptation = Adaptation(self.scorer, self.settings)
        self.parts |= {"recent": self.recent, "adaptation": self.adaptation}

    def remember(self, episode: Episode) -> None:
        super().remember(episode)
        self.recent.extend(episode.states[:-1])

    def learn(self, progress: float) -> Metrics:
        metrics = super().learn(progress)
        for _ in range(self.due(self.settings.prior_updates)):
            metrics |= self.update_prior()
        return metrics

    def update_prior(self) -> Metrics:
        drawn = self.rng.integers(len(self.recent), size=self.settings.batch_size)
        batch = Batch.from_states([self.recent[i] for i in drawn])
        with torch.no_grad():
            policy = self.policy(batch, self.critic.judge(batch))
        return {"prior_loss": self.adaptation.update(batch, policy.probs)}

    def copy_targets(self) -> None:
        super().copy_targets()
        self.adaptation.copy_target()
