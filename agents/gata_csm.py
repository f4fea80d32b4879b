"""GATA-CSM (Shi et al., 2023): truncation by an LM that is tuned on the best episodes so far."""

import heapq

import numpy as np
from torch.nn import functional

from verbgym.agents.batch import Batch
from verbgym.agents.gata_trufll import GataTrufLL
from verbgym.agents.offpolicy.episodes import Episode
from verbgym.agents.offpolicy.learner import Metrics
from verbgym.agents.prior.adaptation import Adaptation
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs, Tree
from verbgym.agents.settings import CsmSettings
from verbgym.wrappers.language_model import LanguageModel


class BestEpisodes:
    """A heap of the episodes with the most reward.

    Among equals it keeps the newer. The shorter would all be of the easiest games, and the LM would learn to
    mask what the others need.
    """

    def __init__(self, size: int) -> None:
        self.size, self.seen = size, 0
        self.heap: list[tuple[float, int, Episode]] = []

    def add(self, episode: Episode) -> None:
        self.seen += 1
        heapq.heappush(self.heap, (sum(episode.rewards), self.seen, episode))
        if len(self.heap) > self.size:
            heapq.heappop(self.heap)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Batch, np.ndarray]:
        """States, and the actions taken in them."""
        steps = [
            step for *_, episode in self.heap for step in zip(episode.states, episode.actions, strict=False)
        ]
        states, actions = zip(*(steps[i] for i in rng.integers(len(steps), size=size)), strict=True)
        return Batch.from_states(states), np.array(actions)

    def state_dict(self) -> Tree:
        return {"seen": self.seen, "heap": [[*rank, episode.to_tree()] for *rank, episode in self.heap]}

    def load_state_dict(self, state: Tree) -> None:
        self.seen = state["seen"]
        # A checkpoint of 0.1.0 also ranks by length, between the reward and the age.
        self.heap = [(reward, age, Episode.from_tree(tree)) for reward, *_, age, tree in state["heap"]]
        heapq.heapify(self.heap)


class GataCsm(GataTrufLL):
    settings_type = CsmSettings

    def make_scorer(self, lm: LanguageModel) -> Scorer:
        with self.seeded():
            scorer = Scorer(lm, self.vocabulary, self.settings.adapt)
        self.model["lm"] = scorer.target  # the copy that masks
        return scorer

    def set_weights(self, weights: Tree) -> None:
        super().set_weights(weights)
        self.scorer.set_weights(self.scorer.target.state_dict())

    def start_training(self, make_envs: MakeEnvs) -> None:
        super().start_training(make_envs)
        self.best = BestEpisodes(self.settings.heap_size)
        self.adaptation = Adaptation(self.scorer, self.settings)
        self.parts |= {"best": self.best, "adaptation": self.adaptation}

    def remember(self, episode: Episode) -> None:
        super().remember(episode)
        self.best.add(episode)

    def learn(self, progress: float) -> Metrics:
        metrics = super().learn(progress)
        for _ in range(self.due(self.settings.prior_updates)):
            batch, actions = self.best.sample(self.settings.batch_size, self.rng)
            taken = functional.one_hot(self.tensor(actions), int(batch.action_counts.max()))
            metrics["prior_loss"] = self.adaptation.update(batch, taken)
        return metrics

    def copy_targets(self) -> None:
        super().copy_targets()
        self.adaptation.copy_target()
