"""Everything that decides a run's result."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from verbgym.agents.protocol import Agent
from verbgym.agents.settings import Settings
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.envs.inputs import Digests, Suffixes, Visitor, describe_changes, digest_files, visit_models
from verbgym.envs.names import find

_CATALOG = "verbgym.benchmarks.harness.catalog:find_benchmark"
"""The entry point of the registry of built-in agents, which tells their classes from their names."""


@dataclass(frozen=True)
class EvaluationSet:
    """An evaluation set names other tasks that a run's weights are scored on when it ends.

    Args:
        env: Another id than the run's.
        env_options: Arguments of the env that differ from the run's, such as other `games`.
        split: By default `test`, or the only one that the tasks have.
    """

    env: str | None = None
    env_options: dict[str, Any] = field(default_factory=dict)
    split: str | None = None


@dataclass(frozen=True)
class RunConfig:
    """A config describes a run in the plain values of its `config.json`. `Benchmark.configure` makes one.

    Args:
        agent: A built-in agent's name, or `module:Class`.
        env: With `env_options` and `wrappers`, the parts of `description`.
        settings: Every setting by its flat name. One that is missing has the default of its class.
        evaluation_sets: By the name that their scores have in the result.
        evaluation: For a result of `verbgym eval`, how it was played. It is empty for a run of `train`.
        files: For each argument that names the user's files, their digests. Format 1 has none.
        chosen: The settings that differed from the preset when the run began. Format 1 has none.
    """

    agent: str
    env: str
    env_options: dict[str, Any]
    preset: str
    seed: int
    settings: dict[str, Any]
    wrappers: list[str] = field(default_factory=list)
    evaluation_sets: dict[str, EvaluationSet] = field(default_factory=dict)
    evaluation: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Digests] = field(default_factory=dict)
    chosen: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_seed(self.seed)

    @property
    def description(self) -> EnvDescription:
        """Return the env that the run trains on."""
        return EnvDescription(self.env, self.env_options, self.wrappers)

    def on(self, env: EnvDescription) -> Self:
        """Return the same run on another env."""
        return replace(self, env=env.id, env_options=env.options, wrappers=env.wrappers)

    def find_agent_class(self) -> type[Agent]:
        """Import the agent's class."""
        path = self.agent if ":" in self.agent else find("the catalog", _CATALOG)(self.agent).agent_class
        return find_agent_class(path(self.env) if callable(path) else path)

    def make_settings(self, kind: type[Settings]) -> Settings:
        """Return the settings as an object. One that has become an argument of the env is left out."""
        defaults = kind()
        moved = self.env_options.keys() - defaults.flat().keys()
        return defaults.changed(**{name: value for name, value in self.settings.items() if name not in moved})

    def make_agent(self, env: Any, device: str = "cpu", seed: int | None = None) -> Agent:
        """Build the untrained agent for `env`, with the run's seed unless another is given."""
        agent_class = self.find_agent_class()
        settings = self.make_settings(agent_class.settings_type)
        return agent_class(settings, env, self.seed if seed is None else seed, device)

    def visit_files(self, visit: Visitor) -> Self:
        """Return a copy with what `visit` gives for each argument that names the user's files."""
        sets = {}
        for name, one in self.evaluation_sets.items():
            own = EnvDescription(one.env or self.env, one.env_options).visit_files(visit, f"{name}.")
            sets[name] = replace(one, env_options=own.options)
        visited = self.on(self.description.visit_files(visit))
        return replace(visited, settings=visit_models(self.settings, visit), evaluation_sets=sets)

    def with_paths(self, move: Callable[[str], str]) -> Self:
        """Return the same run with its files in other places."""
        return self.visit_files(
            lambda _, paths, __: move(paths) if type(paths) is str else [*map(move, paths)]
        )

    def named_files(self) -> dict[str, tuple[Any, Suffixes]]:
        """Return the value of each argument that may name files, with the suffixes of those files."""
        named = {}

        def note(name: str, paths: Any, suffixes: Suffixes) -> Any:
            named[name] = paths, suffixes
            return paths

        self.visit_files(note)
        return named

    def with_digests(self) -> Self:
        """Return a copy whose `files` are those on the disk now."""
        files = {name: digest_files(*named) for name, named in self.named_files().items()}
        return replace(self, files={name: digests for name, digests in files.items() if digests})

    def changed_files(self, now: "RunConfig") -> list[str]:
        """Name the files that differ, for each argument that both configs have digests of."""
        shared = [name for name in self.files if name in now.files]
        changes = {name: describe_changes(self.files[name], now.files[name]) for name in shared}
        return [f"in its {name}, {change}" for name, change in changes.items() if change]

    def differences(self, other: "RunConfig") -> list[str]:
        """List what makes this another run, each as `name own value, not the other's` or by its file."""
        shared = self.files.keys() & other.files.keys()
        own, theirs = (
            config.visit_files(lambda name, paths, _: "files" if name in shared else paths)._flat()
            for config in (self, other)
        )
        names = ["agent"] if self.agent != other.agent else own | theirs
        if self.agent == other.agent and own.keys() != theirs.keys():
            defaults = other._class_defaults(of_users_class=True)
            own, theirs = defaults | own, defaults | theirs
        changes = [f"{n} {own.get(n)}, not {theirs.get(n)}" for n in names if own.get(n) != theirs.get(n)]
        return changes + self.changed_files(other)

    def identity(self) -> str:
        """Return a text that two configs share just when they differ in nothing but the seed.

        Files count by what they hold and not by where they are, and 1 is 1.0. A built-in agent's setting at
        the default of its class is left out, so that a new setting changes no identity. A user's defaults
        may change, so all of their settings count.
        """
        anywhere = self.visit_files(lambda name, paths, _: [*self.files.get(name, {}).values()] or paths)
        defaults = self._class_defaults(of_users_class=False)
        values = {k: v for k, v in anywhere._flat().items() if k != "seed" and defaults.get(k, ...) != v}
        return json.dumps(json.loads(json.dumps(values), parse_int=float), sort_keys=True)

    def _class_defaults(self, of_users_class: bool) -> dict[str, Any]:
        """A built-in agent's presets give its class of settings without torch. A user's takes an import."""
        with suppress(InputError):
            if of_users_class or ":" not in self.agent:
                kind = type(find("the catalog", _CATALOG)(self.agent).presets["fast"](self.env, {}))
                return json.loads(json.dumps(kind().flat(), default=str))
        return {}

    def _flat(self) -> dict[str, Any]:
        flat = {"agent": self.agent, "env": self.env, "preset": self.preset, "seed": self.seed}
        tables = {
            "env option": self.description.unusual_options,
            "evaluation set": {name: asdict(one) for name, one in self.evaluation_sets.items()},
            "evaluation": self.evaluation,
        }
        flat |= {f"{kind} {name}": value for kind, table in tables.items() for name, value in table.items()}
        settings = {k: v for k, v in self.settings.items() if self.env_options.get(k, ...) != v}
        return settings | flat | ({"wrappers": self.wrappers} if self.wrappers else {})


def check_seed(seed: int | None) -> None:
    """Refuse a seed that NumPy or torch would not take."""
    if seed is not None and (type(seed) is not int or seed >= 2**63):
        raise InputError(f"a seed must be a whole number below 2**63, not {seed!r:.80}")
    if seed is not None and seed < 0:
        raise InputError(f"a seed cannot be negative, and this one is {seed}")


def find_agent_class(path: str) -> type[Agent]:
    """Import the subclass of `Agent` that is named as `module:Class`."""
    found = find("the agent", path)
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise InputError(f"{path} is not a subclass of verbgym.agents.Agent")
    return found
