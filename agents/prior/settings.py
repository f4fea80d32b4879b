"""The settings of the language model, and of what the agents make of its scores."""

from dataclasses import dataclass
from typing import Annotated, Literal

from verbgym.agents.settings import Group, Meta, NonNegative, Positive, Settings, Share


@dataclass(frozen=True)
class LmSettings(Group):
    """The language model that scores each action against the instruction."""

    lm: str = "distilbert/distilbert-base-uncased"
    """A Hugging Face encoder or decoder, by name or folder."""


@dataclass(frozen=True)
class TruncationSettings(Group):
    """The mask on actions that the language model scores low."""

    threshold: Annotated[float, Meta(ge=-1, le=1)] = 0.5
    """λ: an action whose LM score is no higher is masked."""
    calibrate: bool = False
    """Read λ on the scale of DistilBERT's scores, so that every model masks about as much."""


@dataclass(frozen=True)
class PriorSettings(Group):
    """The distribution over actions that the scores give."""

    temperature: Positive = 0.04
    """The prior is softmax(LM score / temperature)."""
    prior_uniform: Share = 0.05
    """The share of the uniform distribution in the prior."""


@dataclass(frozen=True)
class AdaptationSettings(Group):
    """The training of the language model."""

    adapt: Literal["head", "last-block"] = "head"
    """What trains: a small residual head on the LM's vectors, or the LM's last block."""
    prior_updates: Positive = 0.125
    """How many updates follow each step of the vector env."""
    prior_learning_rate: NonNegative = 5e-4


@dataclass(frozen=True)
class LmPriorSettings(Settings):
    """The settings of `lm-prior`."""

    language: LmSettings = LmSettings()
    prior: PriorSettings = PriorSettings()
