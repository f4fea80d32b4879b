"""GATA with TrufLL's truncation (Martin et al., 2022): the LM masks the actions that it scores low."""

import math
from typing import ClassVar

import numpy as np
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.gata import Gata, make_critic
from verbgym.agents.offpolicy.policies import Critic, Estimates, QPolicy
from verbgym.agents.offpolicy.settings import TrufLLSettings
from verbgym.agents.policy import Inputs
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.prior.settings import TruncationSettings
from verbgym.agents.protocol import MakeEnvs
from verbgym.agents.transfer import to_device
from verbgym.wrappers.language_model import LanguageModel, truncate


class TruncatedPolicy(QPolicy):
    """Prefers the highest Q value among the actions whose LM score passes the threshold."""

    def __init__(self, critic: Critic, scorer: Scorer, settings: TruncationSettings, device: str) -> None:
        super().__init__(critic, device)
        self.scorer, self.cutoff = scorer, settings.threshold
        if settings.calibrate:
            self.cutoff = scorer.lm.cutoff(settings.threshold, scorer.vocabulary)

    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> Inputs:
        return super().index(batch, rng)._replace(texts=self.scorer.index(batch))

    def rank(self, inputs: Inputs, estimates: Estimates) -> Tensor:
        return estimates.q.where(self._kept(inputs), -math.inf)

    def allowed(self, batch: Batch) -> np.ndarray:
        return (
            self._kept(to_device(Inputs(batch.mask, texts=self.scorer.index(batch)), self.device))
            .cpu()
            .numpy()
        )

    def _kept(self, inputs: Inputs) -> Tensor:
        return truncate(inputs.masked(self.scorer.target_scores(inputs.texts)), self.cutoff)


class GataTrufLL(Gata):
    """This is GATA, limited to the actions that a frozen language model scores high, in its targets too."""

    settings_type: ClassVar[type[TrufLLSettings]] = TrufLLSettings

    def make_policy(self) -> QPolicy:
        scorer = Scorer(LanguageModel(self.settings.language.lm, self.device), self.vocabulary)
        return TruncatedPolicy(make_critic(self), scorer, self.settings.truncation, self.device)

    def start_training(self, make_envs: MakeEnvs) -> None:
        super().start_training(make_envs)
        self.trainer.parts["scorer"] = self.policy.scorer
