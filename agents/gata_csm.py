"""GATA-CSM (Shi et al., 2023): truncation by an LM that is tuned on the best episodes so far."""

import heapq
from typing import Any

import numpy as np
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.gata import Gata, make_critic
from verbgym.agents.gata_trufll import TruncatedPolicy
from verbgym.agents.offpolicy.episodes import Episode
from verbgym.agents.offpolicy.settings import CsmSettings
from verbgym.agents.offpolicy.trainer import QTrainer
from verbgym.agents.policy import Inputs, seeded
from verbgym.agents.prior.adaptation import Adaptation
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs, Tree
from verbgym.agents.transfer import to_device
from verbgym.wrappers.language_model import LanguageModel


class BestEpisodes:
    """A heap of the episodes with the most reward, which teaches the actions that were taken in them.

    Among equals it keeps the newer. The shorter would all be of the easiest games, and the LM would learn to
    mask what the others need.
    """

    name = "best"

    def __init__(self, size: int) -> None:
        self.size, self.seen = size, 0
        self.heap: list[tuple[float, int, Episode]] = []

    def add(self, episode: Episode) -> None:
        self.seen += 1
        heapq.heappush(self.heap, (sum(episode.rewards), self.seen, episode))
        if len(self.heap) > self.size:
            heapq.heappop(self.heap)

    def sample(self, size: int, rng: np.random.Generator, policy: Any) -> tuple[Inputs, Tensor]:
        steps = [
            step for *_, episode in self.heap for step in zip(episode.states, episode.actions, strict=False)
        ]
        states, actions = zip(*(steps[i] for i in rng.integers(len(steps), size=size)), strict=True)
        batch = Batch.from_states(states)
        taken = np.eye(batch.mask.shape[1], dtype=np.float32)[list(actions)]
        return to_device((Inputs(batch.mask, texts=policy.scorer.index(batch)), taken), policy.device)

    def state_dict(self) -> Tree:
        return {"seen": self.seen, "heap": [[*rank, episode.to_tree()] for *rank, episode in self.heap]}

    def load_state_dict(self, state: Tree) -> None:
        self.seen = state["seen"]
        # A checkpoint of 0.1.0 also ranks by length, between the reward and the age.
        self.heap = [(reward, age, Episode.from_tree(tree)) for reward, *_, age, tree in state["heap"]]
        heapq.heapify(self.heap)


class GataCsm(Gata):
    """This is GATA, limited to the actions that a language model favours, which the best episodes tune."""

    settings_type = CsmSettings

    def make_policy(self) -> TruncatedPolicy:
        settings, critic = self.settings, make_critic(self)
        lm = LanguageModel(settings.language.lm, self.device)
        with seeded(self.rng):
            scorer = Scorer(lm, self.vocabulary, settings.adaptation.adapt)
        policy = TruncatedPolicy(critic, scorer, settings.truncation, self.device)
        policy.lm = scorer.target  # the copy that masks is part of the weights
        return policy

    def set_weights(self, weights: Tree) -> None:
        super().set_weights(weights)
        self.policy.scorer.set_weights(self.policy.lm.state_dict())

    def start_training(self, make_envs: MakeEnvs) -> None:
        adaptation = Adaptation(self.policy.scorer, BestEpisodes(self.settings.heap_size), self.settings)
        self.trainer = QTrainer(self, make_envs, adaptation)
        self.trainer.parts["scorer"] = self.policy.scorer
