"""The settings of `ppo`, and of its shaped variants."""

from dataclasses import dataclass
from typing import Annotated, Literal

from verbgym.agents.settings import (
    BonusSettings,
    Count,
    Group,
    Meta,
    NetworkSettings,
    NonNegative,
    OptimizerName,
    Positive,
    Settings,
    Share,
)
from verbgym.envs.errors import InputError


@dataclass(frozen=True)
class UpdateSettings(Group):
    """PPO's rollouts, and its updates on them."""

    envs: Count = 64
    """How many episodes are played side by side."""
    rollout_steps: Annotated[int, Meta(ge=2)] = 16
    """How many steps each env takes between updates."""
    batch_size: Annotated[int, Meta(ge=2)] = 128
    epochs: Count = 4
    optimizer: OptimizerName = "adam"
    """SOAP takes more time for each update, and needs far fewer."""
    learning_rate: NonNegative = 2e-3
    final_learning_rate: NonNegative = 2e-4
    """The rate falls linearly to this."""
    gamma: Share = 0.9
    """The discount."""
    gae_lambda: Share = 0.9
    clip_range: Positive = 0.2
    entropy_weight: NonNegative = 0.02
    final_steps: Annotated[int, Meta(ge=0)] = 10_000
    """After training, the last policy's successes are counted over this many steps."""


@dataclass(frozen=True)
class ShapingSettings(Group):
    """How LEARN's judgement is used in training."""

    method: Literal["potential", "guidance"] = "potential"
    """`potential` is LEARN as published. `guidance` pays fitting actions for reaching new states, and keeps
    the policy near a prior that prefers them."""
    prior_weight: NonNegative = 0.03
    """With `guidance`, the weight of the KL divergence from the prior. With 0, the entropy bonus stays."""
    language: bool = True
    """Without it, every action fits alike under `guidance`. That is the control, which needs no model."""
    learn: str | None = None
    """A folder from `verbgym fit-learn`, or the name of public annotations to fit LEARN on, such as
    atari-lang. Without it, LEARN is fitted on the env's own episodes. A fitted model is kept in the cache."""
    encoder: Literal["sentence", "words", "scratch"] = "sentence"
    """LEARN's instruction encoder, unless `learn` is a folder."""
    mixup: Share = 0.5
    """The share of LEARN's training pairs that are blended with random play, unless `learn` is a folder."""
    state: bool = False
    """Whether LEARN reads the state too."""
    scale: NonNegative = 0.1
    """λ, the weight of the extra reward."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.language and (self.method != "guidance" or self.learn or self.state):
            raise InputError(
                "language=False is the control of ppo-learn's guidance, and reads no LEARN model"
            )


@dataclass(frozen=True)
class PpoSettings(Settings):
    """The settings of `ppo`."""

    update: UpdateSettings = UpdateSettings()
    architecture: NetworkSettings = NetworkSettings()
    bonuses: BonusSettings = BonusSettings()
    fine_features: bool = False
    """On Montezuma's RAM, read positions and the clock finely, in place of all the bytes."""


@dataclass(frozen=True)
class ShapedPpoSettings(PpoSettings):
    """The settings of `ppo-learn` and `ppo-learn-state`."""

    shaping: ShapingSettings = ShapingSettings()
