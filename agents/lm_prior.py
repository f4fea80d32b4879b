"""The frozen LM prior acting alone: where `mipo` and `gata-kl` start from."""

import numpy as np
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.policy import Inputs, Policy, TorchAgent
from verbgym.agents.prior.adaptation import prior_of
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.prior.settings import LmPriorSettings, PriorSettings
from verbgym.wrappers.language_model import LanguageModel


class PriorPolicy(Policy):
    """This policy samples from the prior."""

    def __init__(self, scorer: Scorer, settings: PriorSettings, device: str) -> None:
        super().__init__(device)
        self.scorer, self.settings = scorer, settings

    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> Inputs:
        return Inputs(batch.mask, texts=self.scorer.index(batch))

    def forward(self, inputs: Inputs) -> Tensor:
        return inputs.masked(
            prior_of(self.scorer.target_scores(inputs.texts), inputs, self.settings).log_probs
        )


class LmPrior(TorchAgent):
    """This agent samples the actions that a frozen language model puts near the instruction.

    It learns nothing.
    """

    settings_type = LmPriorSettings
    samples = True

    def make_policy(self) -> PriorPolicy:
        scorer = Scorer(LanguageModel(self.settings.language.lm, self.device), self.vocabulary)
        return PriorPolicy(scorer, self.settings.prior, self.device)
