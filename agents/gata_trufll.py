"""GATA with TrufLL's truncation (Martin et al., 2022): the LM masks the actions that it scores low."""

import math
from typing import Any, ClassVar

from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.gata import Gata
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs
from verbgym.agents.settings import TrufLLSettings
from verbgym.wrappers.language_model import LanguageModel, truncate


class GataTrufLL(Gata):
    settings_type: ClassVar[type[TrufLLSettings]] = TrufLLSettings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.scorer = self.make_scorer(LanguageModel(self.settings.lm, self.device))

    def make_scorer(self, lm: LanguageModel) -> Scorer:
        return Scorer(lm, self.vocabulary)

    def start_training(self, make_envs: MakeEnvs) -> None:
        super().start_training(make_envs)
        self.parts["scorer"] = self.scorer

    def rank(self, batch: Batch, q: Tensor) -> Tensor:
        kept = truncate(batch.pad(self.scorer.target_scores(batch), -math.inf), self.settings.threshold)
        return super().rank(batch, q).masked_fill(~kept, -math.inf)
