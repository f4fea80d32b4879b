"""GATA-SayCan (Ahn et al., 2022): a trained GATA that acts on Q times the LM score."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.gata import Gata, make_critic
from verbgym.agents.offpolicy.policies import Critic, Estimates, QPolicy
from verbgym.agents.offpolicy.settings import SayCanSettings
from verbgym.agents.policy import Inputs
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs
from verbgym.agents.runs.folder import RunFolder
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.wrappers.language_model import LanguageModel


class SayCanPolicy(QPolicy):
    """Prefers the action with the highest product of Q value and LM score."""

    def __init__(self, critic: Critic, scorer: Scorer, device: str) -> None:
        super().__init__(critic, device)
        self.scorer = scorer

    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> Inputs:
        return super().index(batch, rng)._replace(texts=self.scorer.index(batch))

    def rank(self, inputs: Inputs, estimates: Estimates) -> Tensor:
        return inputs.masked(estimates.q * self.scorer.target_scores(inputs.texts))


class GataSayCan(Gata):
    """Acts on Q times the LM score. While it trains, and when its weights are chosen, it is plain GATA."""

    settings_type = SayCanSettings

    def make_policy(self) -> QPolicy:
        scorer = Scorer(LanguageModel(self.settings.language.lm, self.device), self.vocabulary)
        return SayCanPolicy(make_critic(self), scorer, self.device)

    @property
    def learns(self) -> bool:
        return self.settings.base is None

    def start_training(self, make_envs: MakeEnvs) -> None:
        if self.learns:
            self.policy = QPolicy(self.policy.critic, self.device)
            super().start_training(make_envs)
        else:
            self._take_weights(RunFolder(self.settings.base))

    def final_metrics(self) -> dict[str, Any]:
        """Say that the validations were of plain GATA, so that a report draws no curve from them."""
        return super().final_metrics() | {"validates_final_policy": False}

    def _take_weights(self, base: RunFolder) -> None:
        config = base.read_config()
        if config.agent != "gata" or not base.finished:
            raise InputError(f"the base {base.path} is not a finished gata run")
        config = replace(config, evaluation_sets={})
        own = replace(config.on(EnvDescription.of(self.env)), seed=self.seed).with_digests()
        if differences := config.differences(own):
            raise InputError(
                f"the base {base.path} has other tasks or another seed: {'; '.join(differences)}"
            )
        for name, wanted in self.settings.architecture.flat().items():
            if (value := config.settings.get(name)) != wanted:
                raise InputError(f"the base {base.path} has {name} {value}; give this run the same")
        self.set_weights(base.read_weights())
