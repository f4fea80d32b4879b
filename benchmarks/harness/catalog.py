"""Finds an agent and its presets by name. Each script in `benchmarks/` defines one `BENCHMARK`."""

import os
import pkgutil
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import verbgym.benchmarks
from verbgym.agents.runs.config import EvaluationSet, RunConfig, find_agent_class
from verbgym.agents.runs.folder import RunFolder
from verbgym.agents.settings import Settings
from verbgym.benchmarks.harness.presets import Preset
from verbgym.envs.description import EnvDescription, check_env, storable
from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.inputs import MODELS, absolute
from verbgym.envs.names import name_of
from verbgym.envs.registration import SPLITS

DEFAULT_ENV = "TextWorldCooking-D2-v0"
REFERENCE_AGENTS = {
    "random": "verbgym.agents.reference:RandomAgent",
    "expert": "verbgym.agents.reference:Expert",
}
_BUDGET = {"steps", "episodes"}


@dataclass(frozen=True)
class Benchmark:
    """A benchmark is an agent with its presets.

    Args:
        name: Its name in every command, and in the runs that are stored.
        agent_class: As `module:Class`, so that reading presets imports no torch; or a function from an env's
            id to that.
        presets: By name, a function that gives the settings for an env.
        env_options: From an env's id and a preset's name, the arguments of the env that the preset sets.
    """

    name: str
    agent_class: str | Callable[[str], str]
    presets: Mapping[str, Preset]
    env_options: Callable[[str, str], Mapping[str, Any]] = lambda env, preset: {}

    def defaults(self, env: str, preset: str, options: Mapping[str, Any] = {}, /, **changes: Any) -> Settings:
        """Return the preset's settings for an env with these `options`, and with any `changes`.

        A model's folder may be a `Path`.
        """
        check_choice(f"preset of {self.name}", preset, self.presets)
        check_env(env)
        paths = {k: os.fspath(v) for k, v in changes.items() if k in MODELS and isinstance(v, os.PathLike)}
        return self.presets[preset](env, {**options, **changes}).changed(**changes | paths)

    def configure(
        self,
        env: Any,
        preset: str,
        seed: int,
        settings: Settings,
        env_options: Mapping[str, Any],
        wrappers: Iterable[Any] = (),
        evaluation_sets: Mapping[str, Any] | None = None,
    ) -> RunConfig:
        """Return the config of a run, with absolute paths and the digests of its files.

        Args:
            env: With `env_options` and `wrappers`, what `EnvDescription.of` takes.
            evaluation_sets: By name, an env's id, or an `EvaluationSet`, or a dict of its fields.
        """
        own = EnvDescription.of(env, env_options, wrappers)
        defaults = self.defaults(own.id, preset, {**own.options, **settings.flat()})
        options = {**self.env_options(own.id, preset), **own.options}
        values = storable("setting", _with_one_budget(settings, defaults).flat())
        config = RunConfig(
            self.name,
            own.id,
            options,
            preset,
            seed,
            values,
            own.wrappers,
            {name: _evaluation_set(name, one, own) for name, one in (evaluation_sets or {}).items()},
            chosen=[k for k, v in storable("setting", defaults.flat()).items() if values.get(k) != v],
        )
        return config.visit_files(absolute).with_digests()

    def continuing(self, stored: RunConfig, asked: RunConfig, given: Collection[str]) -> RunConfig:
        """Return `asked` with the `stored` run's values for what both left to a preset, which may change.

        Args:
            given: The names of the settings and env options that the user gave this time.
        """
        if (stored.agent, stored.env, stored.preset) != (asked.agent, asked.env, asked.preset):
            return asked
        chosen = {*given, *stored.chosen}
        chosen |= _BUDGET if chosen & _BUDGET else set()
        then = storable("setting", type(self.defaults(asked.env, asked.preset))().flat()) | stored.settings
        settings = {name: value if name in chosen else then[name] for name, value in asked.settings.items()}
        left = self.env_options(asked.env, asked.preset).keys() - chosen
        options = {k: v for k, v in asked.env_options.items() if k not in left}
        options |= {k: v for k, v in stored.env_options.items() if k in left}
        return replace(asked, settings=settings, env_options=options).with_digests()

    def main(self) -> None:
        """Run as a script: the same as `verbgym train NAME`."""
        from verbgym.benchmarks.main import main

        main(["train", self.name, *sys.argv[1:]])


@cache
def agent_names() -> list[str]:
    """Return the names of the built-in agents."""
    modules = pkgutil.iter_modules(verbgym.benchmarks.__path__)
    scripts = [module.name for module in modules if not module.ispkg and module.name != "main"]
    return [*(script.replace("_", "-") for script in scripts), *REFERENCE_AGENTS]


def names_an_agent(given: Any) -> bool:
    """Tell an agent's name or class from the path of a run folder, which wins if it is both."""
    if not isinstance(given, str):
        return isinstance(given, type)
    is_name = given in agent_names() or re.fullmatch(r"[\w.]+:[\w.]+", given) is not None
    return is_name and not RunFolder(given).weights.exists()


def find_benchmark(agent: str | type) -> Benchmark:
    """Return a built-in agent by its name, or a user's own by its class or as `module:Class`."""
    name = name_of("an agent", agent)
    if ":" not in name:
        check_choice("agent", name, agent_names())
        if name not in REFERENCE_AGENTS:
            return import_module(f"verbgym.benchmarks.{name.replace('-', '_')}").BENCHMARK
    path = REFERENCE_AGENTS.get(name, name)
    settings = find_agent_class(path).settings_type()
    return Benchmark(name, path, dict.fromkeys(["fast", "paper"], lambda env, chosen: settings))


def _evaluation_set(name: str, given: Any, trained_on: EnvDescription) -> EvaluationSet:
    if not isinstance(name, str) or not name.strip() or name in SPLITS:
        raise InputError(f"an evaluation set needs a name that is not a split's, unlike {name!r}")
    if isinstance(given, Mapping):
        for key in given:
            check_choice(f"key of the evaluation set {name}", key, EvaluationSet.__dataclass_fields__)
        given = EvaluationSet(**given)
    one = given if isinstance(given, EvaluationSet) else EvaluationSet(given)
    if one.split is not None:
        check_choice("split", one.split, SPLITS)
    env = EnvDescription.of(one.env or trained_on.id, one.env_options)
    return EvaluationSet(one.env and env.id, env.options, one.split)


def _with_one_budget(settings: Settings, defaults: Settings) -> Settings:
    """A budget in steps or in episodes replaces the preset's, whichever that is in."""
    if settings.steps is None or settings.episodes is None:
        return settings
    if settings.episodes == defaults.episodes:
        return settings.changed(episodes=None)
    if settings.steps == defaults.steps:
        return settings.changed(steps=None)
    raise InputError("give a budget in steps or in episodes, not both")
