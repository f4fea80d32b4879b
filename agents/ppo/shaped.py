"""`ppo-learn` and `ppo-learn-state`: PPO whose training envs pay LEARN's shaping too."""

from gymnasium.vector import VectorEnv

from verbgym.agents.learn.fitting import built_in_model
from verbgym.agents.learn.model import Learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.ppo.agent import Ppo
from verbgym.agents.ppo.settings import ShapedPpoSettings, ShapingSettings
from verbgym.envs.datasets import fetch
from verbgym.envs.errors import InputError
from verbgym.envs.montezuma import is_montezuma
from verbgym.wrappers.shaping import VectorLanguageShaping

ANNOTATIONS = "atari-lang"


class ShapedPpo(Ppo):
    """PPO that trains on the env's reward and LEARN's shaping. Scores never include the shaping."""

    settings_type = ShapedPpoSettings

    def wrap(self, envs: VectorEnv) -> VectorEnv:
        shaping = self.settings.shaping
        model = _find_model(envs.spec.id, shaping)  # type: ignore[union-attr]
        if model.card.state != shaping.state:
            how, agent = ("with", "ppo-learn-state") if model.card.state else ("without", "ppo-learn")
            raise InputError(f"the LEARN model in {shaping.learn} was fitted {how} --state, for {agent}")
        return VectorLanguageShaping(envs, model, shaping.scale, self.settings.update.gamma)


def _find_model(env_id: str, settings: ShapingSettings) -> Learn:
    if settings.learn not in (None, ANNOTATIONS):
        return Learn.load(settings.learn)
    if settings.learn and (settings.state or not is_montezuma(env_id)):
        raise InputError(f"{ANNOTATIONS} describes Montezuma and has no frames, so it is for ppo-learn there")
    data = str(fetch(ANNOTATIONS)) if settings.learn else None
    fit = FitSettings(data, encoder=settings.encoder, mixup=settings.mixup, state=settings.state)
    return built_in_model(env_id, fit)
