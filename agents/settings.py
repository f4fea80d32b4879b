"""The settings of the built-in text agents. The defaults are the common part of the `fast` presets.

Nothing here imports torch, so `--help` and the check of a sweep's grid are quick.
"""

import math
import typing
from dataclasses import asdict, dataclass, field, fields, replace
from types import UnionType
from typing import Any, Literal, Self

from verbgym.envs.errors import InputError, check_choice

SMALLEST = 1e-12
ANNOTATIONS = "atari-lang"


def ranged(default: Any, low: float, high: float = math.inf) -> Any:
    """A field whose value must lie from `low` to `high`."""
    return field(default=default, metadata={"range": (low, high)})


def between(start: float, end: float, share: float) -> float:
    """A linear schedule, which stays at its end."""
    return start + (end - start) * min(share, 1.0)


@dataclass(frozen=True)
class Settings:
    """Schedules are shares of the run, so they shrink with its budget."""

    steps: int | None = ranged(60_000, 1)
    """The budget in env steps, over all envs. With None, `episodes` is the budget."""
    episodes: int | None = ranged(None, 1)
    """The budget in episodes, when `steps` is None."""
    validations: int = ranged(20, 1)
    """How often a run is scored on `valid`, to choose its weights and draw its curve."""
    patience: int | None = ranged(None, 1)
    """Return to the best weights when the points on `valid` have fallen this many times in a row."""

    def __post_init__(self) -> None:
        hints = typing.get_type_hints(type(self))
        for setting in fields(self):
            name, value = setting.name, getattr(self, setting.name)
            if not _fits(value, hints[name]):
                kinds = typing.get_args(hints[name]) or [hints[name]]
                kind = " or ".join(getattr(one, "__name__", str(one)).removesuffix("Type") for one in kinds)
                raise InputError(f"the setting {name} cannot be {value!r}; it takes {kind}")
            low, high = setting.metadata.get("range", (None, None))
            if low is not None and value is not None and not low <= value <= high:
                raise InputError(f"the setting {name} must be from {low} to {high}, not {value}")
        if self.steps is None and self.episodes is None:
            raise InputError("a run needs a budget: set steps or episodes")

    def flat(self) -> dict[str, Any]:
        """Return every setting by its flat name, which is its flag and its key in a grid."""
        return asdict(self)

    def changed(self, **values: Any) -> Self:
        """Return a copy with other values for some settings, given by their flat names."""
        for name in values:
            check_choice("setting", name, self.flat())
        return replace(self, **values)

    def env_options(self) -> dict[str, Any]:
        """The keyword arguments of `gym.make` that these settings decide."""
        return {}


def _fits(value: Any, hint: Any) -> bool:
    """Settings also come from TOML and JSON, where nothing has checked their types."""
    origin, choices = typing.get_origin(hint), typing.get_args(hint)
    if origin in (UnionType, typing.Union):
        return any(_fits(value, choice) for choice in choices)
    if origin is Literal:
        return value in choices
    if hint in (int, float):
        return isinstance(value, int | hint) and not isinstance(value, bool)
    return isinstance(value, hint) if hint in (str, bool, type(None)) else True


@dataclass(frozen=True)
class NetworkSettings(Settings):
    network: Literal["linking", "gata"] = "linking"
    """The linking network matches symbols across instruction, graph and actions. GATA's pools them."""
    width: int = ranged(32, 2, 8192)
    """Of the hidden layers."""
    rounds: int = ranged(3, 1, 1000)
    """Of message passing."""
    name_dropout: float = ranged(0.0, 0, 1)
    """Linking network: the share of nodes whose name is hidden in an update. At 1 it is always hidden."""
    mention_dropout: float = ranged(1.0, 0, 1)
    """The same, for the nodes that the instruction mentions."""


@dataclass(frozen=True)
class LearnerSettings(NetworkSettings):
    envs: int = ranged(64, 1)
    """Episodes played side by side."""
    batch_size: int = ranged(64, 1)
    updates: float = ranged(2.0, SMALLEST)
    """For each step of the vector env; 0.5 is one on every second step."""
    warmup: float = ranged(0.02, 0, 1)
    """The share of the run before the first update."""
    optimizer: Literal["adam", "radam"] = "adam"
    learning_rate: float = ranged(4e-3, 0)
    final_learning_rate: float = ranged(2e-4, 0)
    """The critic's rate falls linearly to this."""
    max_grad_norm: float = ranged(5.0, SMALLEST)
    gamma: float = ranged(0.9, 0, 1)
    max_n_step: int = ranged(3, 1)
    """The most steps that a sampled return looks ahead."""
    cut_returns: bool = True
    """A return looks as far as it can before the next random action. Otherwise its length is drawn."""
    receipts: bool = True
    """Let training see which of the episode's actions have been paid. A trained agent does not need to."""
    replay_size: int = ranged(100_000, 1000)
    """In observations."""
    priority_exponent: float = ranged(0.6, 0, 1)
    importance_start: float = ranged(0.4, 0, 1)
    """The exponent β of the importance weights, which rises to 1."""
    episode_filter: float = ranged(0.0, 0)
    """Leave out of the replay an episode whose mean reward is under this times the replay's."""
    target_updates: int = ranged(20, 1)
    """Copy the targets after this many updates."""
    target_copies: int | None = ranged(None, 1)
    """Copy the targets this many times in the run, in place of `target_updates`."""
    epsilon_end: float = ranged(0.15, 0, 1)
    """The share of random actions, which starts at 1."""
    explore_by_kind: bool = True
    """A random action is first of a random kind: its verb, and which of its words the instruction has."""
    anneal: float = ranged(0.25, SMALLEST, 1)
    """The share of the run over which ε and α fall."""


@dataclass(frozen=True)
class ScoreSettings(Settings):
    lm: str = "distilbert/distilbert-base-uncased"
    """A Hugging Face encoder or decoder, by name or folder."""


@dataclass(frozen=True)
class LanguageSettings(ScoreSettings, LearnerSettings):
    """Of a learner that uses LM scores."""


@dataclass(frozen=True)
class SayCanSettings(LanguageSettings):
    base: str | None = None
    """The folder of a finished `gata` run. Without it, one is trained."""


@dataclass(frozen=True)
class TrufLLSettings(LanguageSettings):
    threshold: float = ranged(0.5, -1, 1)
    """λ: an action whose LM score is no higher is masked."""


@dataclass(frozen=True)
class PriorSettings(ScoreSettings):
    temperature: float = ranged(0.04, SMALLEST)
    """The prior is softmax(LM score / temperature)."""
    prior_uniform: float = ranged(0.05, 0, 1)
    """The share of the uniform distribution in the prior."""


@dataclass(frozen=True)
class AdaptationSettings(PriorSettings, LanguageSettings):
    adapt: Literal["head", "last-block"] = "head"
    """What trains: a small residual head on the LM's vectors, or the LM's last block."""
    prior_updates: float = ranged(0.125, SMALLEST)
    """For each step of the vector env."""
    prior_learning_rate: float = ranged(5e-4, 0)


@dataclass(frozen=True)
class CsmSettings(TrufLLSettings, AdaptationSettings):
    heap_size: int = ranged(100, 1)
    """How many of the best episodes the LM is tuned on."""


@dataclass(frozen=True)
class KlSettings(PriorSettings, LanguageSettings):
    alpha_start: float = ranged(0.1, SMALLEST)
    """α, the weight of the KL divergence from the prior."""
    alpha_end: float = ranged(0.02, SMALLEST)
    target_kl: float | None = ranged(None, SMALLEST)
    """Tune α toward this mean divergence, in nats, in place of its schedule."""
    actor_reads_q: bool = True
    """Add Q / α to the actor's logits, so that its head has only the prior to learn."""
    actor_learning_rate: float = ranged(2e-3, 0)
    policy_uniform: float = ranged(0.0, 0, 1)
    """The share of the uniform distribution in the policy, inside the losses."""


@dataclass(frozen=True)
class MipoSettings(KlSettings, AdaptationSettings):
    recent_size: int = ranged(12_500, 1000)
    """How many recent observations the prior adapts on."""


@dataclass(frozen=True)
class PolicyUpdateSettings(Settings):
    envs: int = ranged(64, 1)
    """Episodes played side by side."""
    rollout_steps: int = ranged(16, 2)
    """Of each env, between updates."""
    batch_size: int = ranged(128, 2)
    epochs: int = ranged(4, 1)
    learning_rate: float = ranged(2e-3, 0)
    final_learning_rate: float = ranged(2e-4, 0)
    """The rate falls linearly to this."""
    gamma: float = ranged(0.9, 0, 1)
    gae_lambda: float = ranged(0.9, 0, 1)
    clip_range: float = ranged(0.2, SMALLEST)
    entropy_weight: float = ranged(0.02, 0)
    final_steps: int = ranged(10_000, 0)
    """After training, the last policy's successes are counted over this many steps."""


@dataclass(frozen=True)
class PpoSettings(PolicyUpdateSettings, NetworkSettings):
    """On the text envs."""


@dataclass(frozen=True)
class MontezumaPpoSettings(PolicyUpdateSettings):
    obs_type: Literal["ram", "pixels"] = "ram"
    description: int = ranged(0, 0, 2)
    """Which of the task's three descriptions is the instruction."""

    def env_options(self) -> dict[str, Any]:
        return {"obs_type": self.obs_type, "description": self.description}


@dataclass(frozen=True)
class ShapingSettings(Settings):
    learn: str | None = None
    """A folder from `verbgym fit-learn`, or atari-lang to fit LEARN on those annotations of Montezuma.
    Without it, LEARN is fitted on the env's own episodes. A fitted model is kept in the cache."""
    encoder: Literal["sentence", "words", "scratch"] = "sentence"
    """LEARN's instruction encoder, unless `learn` is a folder."""
    mixup: float = ranged(0.5, 0, 1)
    """The share of LEARN's training pairs that are blended with random play, unless `learn` is a folder."""
    state: bool = False
    """Whether LEARN reads the state too."""
    scale: float = ranged(0.1, 0)
    """λ, the weight of the shaping."""


@dataclass(frozen=True)
class TextShapedSettings(ShapingSettings, PpoSettings):
    """Of `ppo-learn` on the text envs."""


@dataclass(frozen=True)
class MontezumaShapedSettings(ShapingSettings, MontezumaPpoSettings):
    """Of `ppo-learn` on Montezuma."""
