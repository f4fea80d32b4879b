"""GATA-SayCan (Ahn et al., 2022): a trained GATA that acts on Q times the LM score."""

import math
from dataclasses import fields
from typing import Any

from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.gata import Gata
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.protocol import MakeEnvs
from verbgym.agents.runs.folder import RunFolder
from verbgym.agents.settings import NetworkSettings, SayCanSettings, Settings
from verbgym.envs.errors import InputError
from verbgym.wrappers.language_model import LanguageModel


class GataSayCan(Gata):
    """While it trains, and when its weights are chosen, it is plain GATA."""

    settings_type = SayCanSettings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.scorer = Scorer(LanguageModel(self.settings.lm, self.device), self.vocabulary)
        self.training = False

    @property
    def learns(self) -> bool:
        return self.settings.base is None

    def start_training(self, make_envs: MakeEnvs) -> None:
        if self.learns:
            self.training = True
            super().start_training(make_envs)
        else:
            self._take_weights(RunFolder(self.settings.base))

    def preferences(self, batch: Batch) -> Tensor:
        if self.training:
            return super().preferences(batch)
        return batch.pad(self.critic.judge(batch).q * self.scorer.target_scores(batch), -math.inf)

    def final_metrics(self) -> dict[str, Any]:
        """Say that the validations were of plain GATA, so that a report draws no curve from them."""
        return super().final_metrics() | {"validates_final_policy": False}

    def _take_weights(self, base: RunFolder) -> None:
        config = base.read_config()
        if config.agent != "gata" or not base.finished:
            raise InputError(f"the base {base.path} is not a finished gata run")
        spec: Any = self.env.spec
        own = {name: spec.kwargs.get(name) for name in ("games", "scenes", "train_games", "reward")}
        same_tasks = config.env.endswith(spec.id) and all(config.env_options.get(k) == own[k] for k in own)
        if not same_tasks or config.seed != self.seed:
            raise InputError(f"the base {base.path} was trained on other tasks or with another seed")
        for setting in fields(NetworkSettings)[len(fields(Settings)) :]:
            if (value := config.settings.get(setting.name)) != getattr(self.settings, setting.name):
                raise InputError(f"the base {base.path} has {setting.name} {value}; give this run the same")
        self.set_weights(base.read_weights())
