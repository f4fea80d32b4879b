"""What the commands need to know about a kind of env. Nothing here imports Numba or torch."""

import inspect
import sys
import tomllib
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from verbgym.envs.errors import InputError
from verbgym.envs.names import find


@dataclass(frozen=True)
class Option:
    """An option declares one argument of a family's envs, which makes it a flag and a key of a grid.

    Args:
        type: The type of the flag's value.
        help: What `--help` says about it.
        default: What the env takes without it, so that giving this value makes no other run.
        suffixes: If it names files or folders, how the names of the files that the env reads end.
        tasks: Whether it chooses the tasks, and so does not carry over to another level or other files.
        by_split: Whether it may be a dict by split, which the flags `--valid-NAME` and `--test-NAME` give.
        training_only: Whether only the `train` split depends on it.
        replicate: Whether its values 0, 1, 2 and so on are repeats of one task, so that a report may average
            runs that each have their seed as its value.
        names_row: Whether the scores can be compared across its values, so that a report gives each value a
            row and not a section.
    """

    type: Any
    help: str
    default: Any = None
    suffixes: tuple[str, ...] = ()
    tasks: bool = False
    by_split: bool = False
    training_only: bool = False
    replicate: bool = False
    names_row: bool = False


@dataclass(frozen=True, eq=False)
class Family:
    """A family is a group of envs that share their arguments and the way in which they are scored.

    Args:
        name: The start of its ids.
        module: The module beside which its `defaults.toml` lies, if it has one.
        text: Whether its envs follow the contract of the text envs, with numbered tasks and no chance.
        splits: The splits of its tasks. An env with a single task has only `train`.
        measure: What a report shows: the `points` on each split, or the `successes` during training.
        options: The arguments of its envs, by name.
        horizons: For each level, the steps of an episode in evaluation, where they differ from training.
        recorder: The class that records and describes clips for LEARN, as `module:Class`, if the family has
            no expert. `verbgym.agents.learn.frames.record_clips` says what it must offer.
        annotations: The public data set that describes clips of its envs, by its name in `verbgym fetch`.
    """

    name: str
    module: str
    text: bool = False
    splits: tuple[str, ...] = ("train",)
    measure: Literal["points", "successes"] = "points"
    options: Mapping[str, Option] = field(default_factory=dict)
    horizons: Mapping[str, int] = field(default_factory=dict)
    recorder: str | None = None
    annotations: str | None = None

    def defaults(self, env_id: str, preset: str, part: str) -> dict[str, Any]:
        """Return the table `[PRESET.PART]` of `defaults.toml`, updated by `[PRESET.PART.LEVEL]`.

        TOML has no null, so the string "None" stands for it.
        """
        table = self._tables.get(preset, {}).get(part, {})
        values = table | table.get(level_of(env_id), {})
        return {k: None if v == "None" else v for k, v in values.items() if not isinstance(v, dict)}

    @cached_property
    def _tables(self) -> dict[str, Any]:
        with suppress(ImportError, ValueError):  # a notebook's module has no file
            spec = find_spec(self.module)
            if spec and spec.origin and (file := Path(spec.origin).with_name("defaults.toml")).is_file():
                return tomllib.loads(file.read_text("utf-8-sig"))
        return {}


THIRD_PARTY = Family("third-party", __name__)
"""The family of every env that was registered without one."""

_MEMBERS: dict[str, tuple[Family, str]] = {}


def register_level(family: Family, level: str, **spec: Any) -> None:
    """Register the id `{family.name}-{level}-v0`, with the keyword arguments of `gym.register`."""
    env_id = f"{family.name}-{level}-v0"
    gym.register(env_id, **spec)
    _MEMBERS[env_id] = family, level


def families() -> list[Family]:
    """Return every family that has been registered."""
    return list(dict.fromkeys(family for family, _ in _MEMBERS.values()))


def own_ids() -> list[str]:
    """Return every id that has been registered with a family."""
    return list(_MEMBERS)


def family_of(env_id: str) -> Family:
    """Return the family of an id. A user's own id or factory has the family of the env that it makes.

    The module of `module:ID` is not imported, so that a name in a stored file runs no code.
    """
    return _identify(env_id)[0]


def level_of(env_id: str) -> str:
    """Return the level of an id, such as `D2` or `Task4`. For a third party's env, it is the id."""
    return _identify(env_id)[1]


def spec_of(env_id: str) -> EnvSpec | None:
    """Return the spec of `ID` or `module:ID`, or a new one for a factory named as `module:function`."""
    module, _, name = env_id.rpartition(":")
    if name in gym.registry:
        return gym.registry[name]
    with suppress(InputError):
        if module in sys.modules and callable(find("the env", env_id)):
            return EnvSpec(name, env_id)
    return None


def factory_of(spec: EnvSpec) -> Any:
    """Return the spec's entry point if it may make and wrap another env, or None if it is an env's class."""
    entry = find("the env", spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    return None if inspect.isclass(entry) and not issubclass(entry, gym.Wrapper) else entry


def _identify(env_id: str) -> tuple[Family, str]:
    name = env_id.rpartition(":")[2]
    if name in _MEMBERS:
        return _MEMBERS[name]
    found = None
    with suppress(Exception):  # an env that cannot be made says why when it is needed
        if spec := spec_of(env_id):
            found = _member_like(spec) or _member_inside(factory_of(spec), env_id)
    return found or (THIRD_PARTY, name)


def _member_like(spec: EnvSpec) -> tuple[Family, str] | None:
    for env_id, member in _MEMBERS.items():
        own = gym.registry.get(env_id)
        if own and own.entry_point == spec.entry_point and own.kwargs.items() <= spec.kwargs.items():
            return member
    return None


@cache
def _member_inside(factory: Any, env_id: str) -> tuple[Family, str] | None:
    """Only by calling a factory can one tell what it makes."""
    if factory is None:
        return None
    spec: Any = spec_of(env_id)
    with closing(factory(**spec.kwargs)) as env:
        return _member_like(env.unwrapped.spec)
