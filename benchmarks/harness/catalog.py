"""Finds an agent and its presets by name. Each script in `benchmarks/` defines one `BENCHMARK`."""

import json
import os
import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym

import verbgym.benchmarks
from verbgym.agents.runs.config import RunConfig, find_agent_class
from verbgym.agents.settings import ANNOTATIONS, Settings
from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.registration import text_env_ids

PATH_KEYS = ("games", "scenes", "learn", "base", "lm")
"""The env options and settings that name a user's files."""
REFERENCE_AGENTS = {
    "random": "verbgym.agents.reference:RandomAgent",
    "expert": "verbgym.agents.reference:Expert",
}


@dataclass(frozen=True)
class Benchmark:
    name: str
    agent_class: str | Callable[[str], str]
    """As `module:Class`, so that reading presets imports no torch; or a function from an env's id to that."""
    presets: Mapping[str, Callable[[str], Settings]]
    """By name, a function from an env's id to the settings."""

    def defaults(self, env: str, preset: str) -> Settings:
        check_choice(f"preset of {self.name}", preset, self.presets)
        check_env(env)
        return self.presets[preset](env)

    def configure(
        self, env: str, preset: str, seed: int, settings: Settings, env_options: Mapping[str, Any]
    ) -> RunConfig:
        if "split" in env_options:
            raise InputError("split is not an option of a run, which trains on train and is scored on all")
        options = {
            name: absolute_paths(name, value) for name, value in env_options.items() if value is not None
        }
        if options and not has_splits(env):
            raise InputError(f"{env} has no option {next(iter(options))}, which is for the text envs")
        agent_class = self.agent_class(env) if callable(self.agent_class) else self.agent_class
        options |= settings.env_options()
        values = asdict(_with_one_budget(settings, self.presets[preset](env)))
        values = {name: absolute_paths(name, value) for name, value in values.items()}
        try:  # as they will be read back, so that the same command finds the same config
            values = json.loads(json.dumps(values, default=os.fspath))
        except TypeError as error:
            raise InputError(f"a setting of {self.name} cannot be stored as JSON: {error}") from error
        return RunConfig(self.name, agent_class, env, options, preset, seed, values)

    def main(self) -> None:
        """Run as a script: the same as `verbgym train NAME`."""
        from verbgym.benchmarks.main import main

        main(["train", self.name, *sys.argv[1:]])


def agent_names() -> list[str]:
    modules = pkgutil.iter_modules(verbgym.benchmarks.__path__)
    scripts = [module.name for module in modules if not module.ispkg and module.name != "main"]
    return [*(script.replace("_", "-") for script in scripts), *REFERENCE_AGENTS]


def find_benchmark(name: str) -> Benchmark:
    """A built-in agent, or a user's own as `module:Class`."""
    if ":" not in name:
        check_choice("agent", name, agent_names())
        if name not in REFERENCE_AGENTS:
            return import_module(f"verbgym.benchmarks.{name.replace('-', '_')}").BENCHMARK
    path = REFERENCE_AGENTS.get(name, name)
    settings = find_agent_class(path).settings_type()
    return Benchmark(name, path, dict.fromkeys(["fast", "paper"], lambda env: settings))


def check_env(env: str) -> None:
    """As for `gym.make`, `module:ID` imports the module that registers the id."""
    module, _, env_id = env.rpartition(":")
    try:
        import_module(module or "verbgym.envs")
    except (ImportError, TypeError) as error:
        raise InputError(f"cannot import the module of the env {env}: {error}") from error
    ours = [key for key, spec in gym.registry.items() if str(spec.entry_point).startswith("verbgym.")]
    check_choice("env", env_id, ours)


def has_splits(env: str) -> bool:
    """A text env has splits of many tasks. Any other is one task, which counts as `train`."""
    return env.rpartition(":")[2] in text_env_ids()


def absolute_paths(name: str, value: Any) -> Any:
    """A run must find a user's files again from any working folder."""
    if name not in PATH_KEYS or value is None:
        return value
    given = [Path(path).expanduser() for path in (value if isinstance(value, list) else [value])]
    is_public_name = name == "lm" or (name, value) == ("learn", ANNOTATIONS)
    if is_public_name and not given[0].exists():
        return value
    paths = [str(path.resolve()) for path in given]
    return paths[0] if len(paths) == 1 else paths


def _with_one_budget(settings: Settings, defaults: Settings) -> Settings:
    """A budget in steps or in episodes replaces the preset's, whichever that is in."""
    if settings.steps is None or settings.episodes is None:
        return settings
    if settings.episodes == defaults.episodes:
        return replace(settings, episodes=None)
    if settings.steps == defaults.steps:
        return replace(settings, steps=None)
    raise InputError("give a budget in steps or in episodes, not both")
