"""Finds an agent and its presets by name. Each script in `benchmarks/` defines one `BENCHMARK`."""

import pkgutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym

import verbgym.benchmarks
from verbgym.agents.runs.config import RunConfig, find_agent_class
from verbgym.agents.settings import Settings
from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.registration import text_env_ids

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
        if seed < 0:
            raise InputError(f"a seed cannot be negative, and this one is {seed}")
        if "split" in env_options:
            raise InputError("split is not an option of a run, which trains on train and is scored on all")
        options = {
            name: absolute_paths(name, value) for name, value in env_options.items() if value is not None
        }
        if options and not has_splits(env):
            raise InputError(f"{env} has no option {next(iter(options))}, which is for the text envs")
        agent_class = self.agent_class(env) if callable(self.agent_class) else self.agent_class
        options |= settings.env_options()
        return RunConfig(self.name, agent_class, env, options, preset, seed, asdict(settings))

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
    except ImportError as error:
        raise InputError(f"cannot import the module of the env {env}: {error}") from error
    ours = [key for key, spec in gym.registry.items() if str(spec.entry_point).startswith("verbgym.")]
    check_choice("env", env_id, ours)


def has_splits(env: str) -> bool:
    """A text env has splits of many tasks. Any other is one task, which counts as `train`."""
    return env.rpartition(":")[2] in text_env_ids()


def absolute_paths(name: str, value: Any) -> Any:
    """A run must find a user's files again from any working folder."""
    if name not in ("games", "scenes"):
        return value
    paths = [str(Path(path).resolve()) for path in (value if isinstance(value, list) else [value])]
    return paths[0] if len(paths) == 1 else paths
