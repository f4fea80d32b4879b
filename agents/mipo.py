"""MIPO: the KL-regularised actor-critic, with a prior that adapts to the policy (Eq. 6)."""

from collections import deque

import numpy as np
import torch
from torch import Tensor

from verbgym.agents.batch import Batch, State
from verbgym.agents.gata_kl import ActorCriticTrainer, ActorPolicy, GataKl
from verbgym.agents.offpolicy.episodes import Episode, pack_states, unpack_states
from verbgym.agents.offpolicy.settings import MipoSettings
from verbgym.agents.policy import Inputs, seeded
from verbgym.agents.prior.adaptation import Adaptation
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs, Tree
from verbgym.agents.transfer import to_device
from verbgym.wrappers.language_model import LanguageModel


class RecentStates:
    """Stands for the states that the current policy visits, and teaches that policy's probabilities."""

    name = "recent"

    def __init__(self, size: int, scorer: Scorer) -> None:
        self.states, self.scorer = deque[State](maxlen=size), scorer

    def add(self, episode: Episode) -> None:
        self.states.extend(episode.states[:-1])

    @torch.no_grad()
    def sample(self, size: int, rng: np.random.Generator, policy: ActorPolicy) -> tuple[Inputs, Tensor]:
        batch = Batch.from_states([self.states[i] for i in rng.integers(len(self.states), size=size)])
        inputs = to_device(policy.index(batch)._replace(texts=self.scorer.index(batch)), policy.device)
        return inputs, policy.distribution(inputs, policy(inputs)).probs

    def state_dict(self) -> Tree:
        return pack_states(self.states)

    def load_state_dict(self, state: Tree) -> None:
        self.states = deque(unpack_states(state), self.states.maxlen)


class Mipo(GataKl):
    """MIPO keeps its policy near a language model's prior, and trains that prior toward the policy.

    The prior learns on the states visited lately. In all else the agent is `GataKl`.
    """

    settings_type = MipoSettings
    prior_weights: Tree | None = None
    """What the language model has learnt. Once that is loaded, these are its target's own tensors."""

    def make_scorer(self, lm: LanguageModel) -> Scorer:
        with seeded(self.rng):
            scorer = Scorer(lm, self.vocabulary, self.settings.adaptation.adapt)
        if self.prior_weights:
            scorer.set_weights(self.prior_weights)
        self.prior_weights = scorer.target.state_dict()
        return scorer

    def start_training(self, make_envs: MakeEnvs) -> None:
        scorer = self.load_scorer()
        adaptation = Adaptation(scorer, RecentStates(self.settings.recent_size, scorer), self.settings)
        self.trainer = ActorCriticTrainer(self, make_envs, adaptation)

    def get_weights(self) -> Tree:
        return {"model": super().get_weights(), "prior": self.prior_weights}

    def set_weights(self, weights: Tree) -> None:
        super().set_weights(weights["model"])
        if self.scorer:
            self.scorer.set_weights(weights["prior"])
        else:
            self.prior_weights = weights["prior"]
