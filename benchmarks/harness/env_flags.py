"""The arguments that the families of envs declare, as flags of a command."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from verbgym.envs.errors import InputError
from verbgym.envs.families import Option, families

_HELD_OUT = ("valid", "test")
_Repeatable = Annotated[list[list[str]], tyro.conf.UseAppendAction]


@dataclass(frozen=True)
class BaseFlags:
    """These are the arguments of the env."""

    wrapper: Annotated[_Repeatable, tyro.conf.arg(metavar="MODULE:CLASS ...")] = field(default_factory=list)
    """Wrappers, from the inside out. Write any arguments as in 'module:Class(name=value)'."""
    env_option: Annotated[_Repeatable, tyro.conf.arg(metavar="NAME=VALUE ...")] = field(default_factory=list)
    """Any other arguments of `gym.make`."""

    def wrappers(self) -> list[str]:
        """Return the wrappers, whether they came after one flag or several."""
        return [name for names in self.wrapper for name in names]

    def options(self) -> dict[str, Any]:
        """Return the keyword arguments of `gym.make` that were given."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        del given["wrapper"], given["env_option"]
        return join_splits(
            dict(parse_assignment(text) for texts in self.env_option for text in texts) | given
        )


def join_splits(given: Mapping[str, Any]) -> dict[str, Any]:
    """Turn such options as `games` and `valid_games` into the one dict by split that the env takes."""
    options = dict(given)
    for name in [name for name, option in _declared().items() if option.by_split]:
        if by_split := {
            split: options.pop(key) for split in _HELD_OUT if (key := f"{split}_{name}") in options
        }:
            options[name] = ({"train": options[name]} if name in options else {}) | by_split
    return options


def env_flags(taken: Collection[str] = ()) -> Any:
    """Return a dataclass with a flag for each argument of each family so far, but for the `taken` names."""
    flags = {}
    for name, option in _declared().items():
        flags[name] = option.type, option.help
        for split in _HELD_OUT if option.by_split else ():
            flags[f"{split}_{name}"] = (
                option.type,
                f"The {name} of the {split} split, held out from training.",
            )
    fields: list[Any] = [
        (name, Annotated[kind | None, tyro.conf.arg(help=text)], None)
        for name, (kind, text) in flags.items()
        if name not in taken
    ]
    return make_dataclass("EnvFlags", fields, bases=(BaseFlags,), frozen=True)


def parse_assignment(text: str) -> tuple[str, Any]:
    """Read `NAME=VALUE`, where the value is TOML or else a plain string."""
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"write NAME=VALUE, not {text!r}")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # a name or a path needs no quotes
        return name, {"True": True, "False": False}.get(value, value)


def _declared() -> dict[str, Option]:
    return {name: option for family in families() for name, option in family.options.items()}


if TYPE_CHECKING:
    EnvFlags = BaseFlags
else:
    EnvFlags = env_flags()
    """The flags of the built-in families."""
