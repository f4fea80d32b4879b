"""`ppo-learn` and `ppo-learn-state`: PPO whose training is guided or shaped by the instruction."""

import numpy as np
from gymnasium.vector import VectorEnv

from verbgym.agents.learn.fitting import built_in_model
from verbgym.agents.learn.model import Learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.ppo.agent import Ppo
from verbgym.agents.ppo.settings import ShapedPpoSettings, ShapingSettings
from verbgym.envs.datasets import DATASETS, fetch
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.wrappers.guidance import VectorLanguageGuidance
from verbgym.wrappers.shaping import VectorLanguageShaping
from verbgym.wrappers.trajectories import Trajectories


class ShapedPpo(Ppo):
    """PPO that trains with LEARN's guidance or its potential. Scores never include the extra reward."""

    settings_type = ShapedPpoSettings

    def wrap(self, envs: VectorEnv) -> VectorEnv:
        shaping = self.settings.shaping
        if shaping.method == "guidance" and not shaping.language:
            return VectorLanguageGuidance(envs, _alike, shaping.scale)
        model = _find_model(EnvDescription.of(envs), shaping)
        if model.card.state != shaping.state:
            how, agent = ("with", "ppo-learn-state") if model.card.state else ("without", "ppo-learn")
            raise InputError(f"the LEARN model in {shaping.learn} was fitted {how} --state, for {agent}")
        if shaping.method == "guidance":
            return VectorLanguageGuidance(envs, model, shaping.scale)
        return VectorLanguageShaping(envs, model, shaping.scale, self.settings.update.gamma)

    def prior_weight(self) -> float:
        shaping = self.settings.shaping
        return shaping.prior_weight if shaping.method == "guidance" else 0.0


def _alike(progress: Trajectories) -> np.ndarray:
    return np.ones((len(progress.steps), progress.num_actions))


def _find_model(env: EnvDescription, settings: ShapingSettings) -> Learn:
    name, data = settings.learn, None
    if name is not None and name not in DATASETS:
        return Learn.load(name)
    if name is not None:
        if name != env.family.annotations:
            raise InputError(f"the data set {name} has no annotations of {env.id}")
        if settings.state:
            raise InputError(f"the data set {name} has no frames, so it is for ppo-learn")
        data = str(fetch(name))
    fit = FitSettings(data, encoder=settings.encoder, mixup=settings.mixup, state=settings.state)
    return built_in_model(env, fit if settings.method == "guidance" else fit.changed(singles=0.0))
