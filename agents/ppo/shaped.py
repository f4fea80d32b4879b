"""`ppo-learn` and `ppo-learn-state`: PPO whose training envs pay LEARN's shaping too."""

from gymnasium.vector import VectorEnv

from verbgym.agents.learn.fitting import built_in_model
from verbgym.agents.learn.model import Learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.ppo.base import Ppo
from verbgym.agents.ppo.montezuma import MontezumaPpo
from verbgym.agents.ppo.text import TextPpo
from verbgym.agents.protocol import MakeEnvs, Tree
from verbgym.agents.settings import ANNOTATIONS, MontezumaShapedSettings, ShapingSettings, TextShapedSettings
from verbgym.envs.datasets import fetch
from verbgym.envs.errors import InputError
from verbgym.envs.montezuma import is_montezuma
from verbgym.wrappers.shaping import VectorLanguageShaping


class Shaped(Ppo):
    def training_envs(self, make_envs: MakeEnvs) -> VectorEnv:
        settings, envs = self.settings, super().training_envs(make_envs)  # type: ignore[safe-super]
        assert envs.spec is not None
        model = _find_model(envs.spec.id, settings)
        if model.card.state != settings.state:
            how, agent = ("with", "ppo-learn-state") if model.card.state else ("without", "ppo-learn")
            raise InputError(f"the LEARN model in {settings.learn} was fitted {how} --state, for {agent}")
        return VectorLanguageShaping(envs, model, settings.scale, settings.gamma)

    def get_checkpoint(self) -> Tree:
        return super().get_checkpoint() | {"shaping": self.envs.get_shaping_state()}

    def set_checkpoint(self, checkpoint: Tree) -> None:
        super().set_checkpoint(checkpoint)
        self.envs.set_shaping_state(checkpoint["shaping"])


class ShapedTextPpo(Shaped, TextPpo):
    settings_type = TextShapedSettings


class ShapedMontezumaPpo(Shaped, MontezumaPpo):
    settings_type = MontezumaShapedSettings


def _find_model(env_id: str, settings: ShapingSettings) -> Learn:
    if settings.learn not in (None, ANNOTATIONS):
        return Learn.load(settings.learn)
    if settings.learn and (settings.state or not is_montezuma(env_id)):
        raise InputError(f"{ANNOTATIONS} describes Montezuma and has no frames, so it is for ppo-learn there")
    data = str(fetch(ANNOTATIONS)) if settings.learn else None
    fit = FitSettings(data, encoder=settings.encoder, mixup=settings.mixup, state=settings.state)
    return built_in_model(env_id, fit)
