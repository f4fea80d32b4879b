"""The frozen LM prior acting alone: where `mipo` and `gata-kl` start from."""

import math
from typing import Any

from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.neural import NeuralAgent
from verbgym.agents.prior.adaptation import prior_of
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.settings import PriorSettings
from verbgym.wrappers.language_model import LanguageModel


class LmPrior(NeuralAgent):
    settings_type = PriorSettings
    samples = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.scorer = Scorer(LanguageModel(self.settings.lm, self.device), self.vocabulary)

    def preferences(self, batch: Batch) -> Tensor:
        prior = prior_of(self.scorer.target_scores(batch), batch, self.settings)
        return prior.log_probs.masked_fill(~batch.mask(self.device), -math.inf)
