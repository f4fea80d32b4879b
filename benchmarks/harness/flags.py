"""Reads the flags of a command together with an env's arguments and an agent's settings."""

import argparse
from collections.abc import Sequence
from dataclasses import field, fields, make_dataclass
from typing import Annotated, Any

import tyro

from verbgym.agents.settings import Settings
from verbgym.benchmarks.harness.env_flags import env_flags


def peek(args: Sequence[str], name: str, default: str) -> str:
    """Return the value of one flag, on which the others depend."""
    parser = argparse.ArgumentParser("verbgym", add_help=False, allow_abbrev=False)
    parser.add_argument(f"--{name}", dest="value", default=default)
    return parser.parse_known_args(args)[0].value


def parse_flags(
    own: type, defaults: Settings | None, args: Sequence[str], prog: str, training: bool = True
) -> tuple[Any, dict[str, Any]]:
    """Return the command's `own` flags with the env's as `tasks`, and the settings that were given.

    Args:
        defaults: The agent's preset, if its settings are flags.
        training: Whether the settings that every agent has, which are about training, are flags too.
    """
    before = defaults.flat() if defaults else {}
    kind = env_flags(taken=before)
    parts: list[Any] = [("tasks", kind, field(default_factory=kind))]
    hidden = [] if training else [one.name for one in fields(Settings)]
    if defaults and not training:
        unused: list[Any] = [(name, Annotated[Any, tyro.conf.Suppress], before[name]) for name in hidden]
        defaults = make_dataclass("Settings", unused, bases=(type(defaults),), frozen=True)(**vars(defaults))
    if defaults:
        parts.append(("settings", type(defaults), field(default_factory=lambda: defaults)))
    flags: Any = tyro.cli(
        make_dataclass("Flags", parts, bases=(own,), frozen=True, kw_only=True),
        args=args,
        prog=prog,
        description=own.__doc__,
        config=[tyro.conf.OmitArgPrefixes],
    )
    typed = {arg[2:].partition("=")[0].replace("-", "_") for arg in args if arg.startswith("--")}
    typed = {*typed, *(name.removeprefix("no_") for name in typed)}.difference(hidden)
    after = flags.settings.flat() if defaults else {}
    return flags, {name: value for name, value in after.items() if name in typed or value != before[name]}
