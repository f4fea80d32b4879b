"""The settings that every agent has, and the base of all others.

No settings module imports torch, so `--help` and the check of a sweep's grid are quick. A default here never
changes, because a stored run that lacks a setting takes it. Tuned values belong in the presets.
"""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, Literal, Self, get_type_hints

from verbgym.envs.errors import InputError, check_choice, require_extra

require_extra("agents", "msgspec")

from msgspec import Meta, ValidationError, convert  # noqa: E402

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]
OptimizerName = Literal["adam", "radam", "soap"]


def linear(start: float, end: float, share: float) -> float:
    """A linear schedule, which stays at its end."""
    return start + (end - start) * min(share, 1.0)


@dataclass(frozen=True)
class Group:
    """Some settings, which may hold further groups. Users know every setting by its own name alone."""

    def __post_init__(self) -> None:
        for name, kind in self._plain_types().items():
            if getattr(self, name) is getattr(type(self), name, ...):  # a user's default may be loosely typed
                continue
            try:
                with suppress(TypeError):  # a type of the user's that msgspec cannot check
                    convert(getattr(self, name), kind, dec_hook=lambda kind, value: kind(value))
            except ValidationError as error:
                raise InputError(
                    f"the setting {name} cannot be {getattr(self, name)!r:.80}: {error}"
                ) from None

    def flat(self) -> dict[str, Any]:
        """Return every setting by its name, which is its flag and its key in a grid."""
        values: dict[str, Any] = {}
        for name, value in vars(self).items():
            values |= value.flat() if isinstance(value, Group) else {name: value}
        return values

    def changed(self, **values: Any) -> Self:
        """Return a copy with other values for some settings, in whichever groups they are."""
        for name in values:
            check_choice("setting", name, self.flat())
        changes = {name: values[name] for name in self._plain_types() if name in values}
        for name, group in vars(self).items():
            if isinstance(group, Group) and (own := group.flat().keys() & values.keys()):
                changes[name] = group.changed(**{key: values[key] for key in own})
        return replace(self, **changes)

    @classmethod
    @cache
    def _plain_types(cls) -> dict[str, Any]:
        hints = get_type_hints(cls, include_extras=True)
        return {one.name: hints[one.name] for one in fields(cls) if not isinstance(one.default, Group)}


@dataclass(frozen=True)
class Settings(Group):
    """The base of an agent's settings. Schedules are shares of the run, so they shrink with its budget."""

    steps: Count | None = 60_000
    """The budget in env steps, over all envs. With None, `episodes` is the budget."""
    episodes: Count | None = None
    """The budget in episodes, when `steps` is None."""
    validations: Count = 20
    """How often a run is scored on `valid`, to choose its weights and draw its curve."""
    patience: Count | None = None
    """Return to the best weights when the points on `valid` have fallen this many times in a row."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.steps is None and self.episodes is None:
            raise InputError("a run needs a budget: set steps or episodes")


# A saved Stable-Baselines3 model with our policy names this class by its module.
@dataclass(frozen=True)
class NetworkSettings(Group):
    """The network that reads a text env."""

    network: Literal["linking", "gata"] = "linking"
    """The linking network matches symbols across instruction, graph and actions. GATA's pools them."""
    width: Annotated[int, Meta(ge=2, le=8192)] = 32
    """The width of the hidden layers."""
    rounds: Annotated[int, Meta(ge=1, le=1000)] = 3
    """How many rounds of message passing there are."""
    name_dropout: Share = 0.0
    """The share of the linking network's nodes whose name is hidden in an update, or always if it is 1."""
    mention_dropout: Share = 1.0
    """The same, for the nodes that the instruction mentions."""
    routes: bool = False
    """In the linking network, each exit of the agent's room tells what lies beyond it, however far away."""
    word_vectors: Literal["learned", "lm", "random"] = "learned"
    """With `lm`, the linking network gets soft links from a frozen language model, which acting needs too.
    `random` is their control: frozen vectors of the same shape that know nothing."""
    word_lm: str = "sentence-transformers/sentence-t5-base"
    """The Hugging Face model that gives those vectors, by name or folder."""
    word_noise: Share = 0.0
    """How much an update blurs those vectors, as a share of the difference between two texts' vectors."""


@dataclass(frozen=True)
class BonusSettings(Group):
    """Extra rewards in training on a text env. Every score leaves them out."""

    discovery_bonus: NonNegative = 0.0
    """The reward for a step that brings new names into view, as entering a new room does."""
    keeping_bonus: NonNegative = 0.0
    """The cost of letting go of a thing that the agent was paid for getting. Getting it back refunds that."""
    losing_penalty: NonNegative = 0.0
    """The cost of ending an episode without winning it. Reaching the step limit costs nothing."""
