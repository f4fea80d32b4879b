"""Reads a grid, which is a TOML file, and lists its runs. It imports no torch."""

import json
import math
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.settings import NetworkSettings, ScoreSettings, Settings
from verbgym.benchmarks.harness.catalog import Benchmark, find_benchmark
from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.montezuma import is_montezuma

SUITES = {path.stem: path for path in sorted(Path(__file__).with_name("suites").glob("*.toml"))}
MAX_BYTES = 1 << 20
MAX_RUNS = 10_000
MAX_NAMES = 200  # in one table

Table = dict[str, Any]


@dataclass(frozen=True)
class Block:
    """One product of lists. The fields are the keys of the file."""

    agents: list[str]
    envs: list[str]
    seeds: list[int] = field(default_factory=lambda: [0])
    preset: list[str] = field(default_factory=lambda: ["fast"])
    settings: dict[str, list[Any]] = field(default_factory=dict)
    env_options: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        lists: list[list[Any]] = [self.agents, self.envs, self.seeds, self.preset]
        return math.prod(map(len, [*lists, *self.settings.values(), *self.env_options.values()]))


_AXES = {"agents": str, "envs": str, "seeds": int, "preset": str}
_TABLES = ("settings", "env_options")


def find_grid(suite: str) -> Path:
    if suite not in SUITES and not Path(suite).is_file():
        raise InputError(f"{suite} is neither a TOML file nor a suite; the suites are {', '.join(SUITES)}")
    return SUITES.get(suite, Path(suite))


def read_grid(path: Path, overrides: Table | None = None) -> list[RunConfig]:
    """Every run, checked, with the first seeds first. `overrides` win over each block of the file."""
    try:
        top = _read_toml(path)
        tables = top.pop("grid", [{}])
        if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
            raise InputError("write each block of a grid under [[grid]]")
        blocks = _parse_blocks(top, tables, overrides or {})
        configs = [config for block in blocks for config in _expand(block)]
        shared = {*top.get("settings", {}), *(overrides or {}).get("settings", {})}
        _check_used(shared, configs)
        for block in blocks:
            _check_used(block.settings.keys() - shared, list(_expand(block)))
        _check_env_options(configs)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: a value is nested too deeply") from None
    return sorted(configs, key=lambda config: config.seed)


def _read_toml(path: Path) -> Table:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES >> 20} MB")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not TOML in UTF-8: {error}") from None


def _parse_blocks(top: Table, tables: list[Table], overrides: Table) -> list[Block]:
    below, above = _parse_layer(top), _parse_layer(overrides)
    blocks, runs = [], 0
    for table in tables:
        blocks.append(_merge(below, _parse_layer(table), above))
        runs += blocks[-1].size
        if runs > MAX_RUNS:
            raise InputError(f"it has more runs than the limit of {MAX_RUNS:,}")
    return blocks


def _parse_layer(layer: Table) -> Table:
    values: Table = {}
    for key, value in layer.items():
        check_choice("key", key, [*_AXES, *_TABLES])
        if key in _AXES:
            values[key] = _choices(key, value)
            if wrong := [choice for choice in values[key] if type(choice) is not _AXES[key]]:
                kind = "whole numbers" if _AXES[key] is int else "names in quotes"
                raise InputError(f"{key} takes {kind}, not {wrong[0]!r}")
        elif not isinstance(value, dict):
            raise InputError(f"{key} must be a table, written under [{key}]")
        elif len(value) > MAX_NAMES:
            raise InputError(f"{key} has more names than the limit of {MAX_NAMES}")
        else:
            values[key] = {name: _choices(name, item) for name, item in value.items()}
    return values


def _merge(*layers: Table) -> Block:
    values: Table = {}
    for key, value in (item for layer in layers for item in layer.items()):
        values[key] = values.get(key, {}) | value if key in _TABLES else value
    for key in ("agents", "envs"):
        if key not in values:
            raise InputError(f"it names no {key}")
    if {"domain", "level"} & values.get("env_options", {}).keys():
        raise InputError("an env's id gives its domain and level, so they are not env_options")
    if max(values.get("seeds", [0])) >= 2**63:
        raise InputError("a seed must be below 2**63")
    return Block(**values)


def _choices(key: str, value: Any) -> list[Any]:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError(f"{key} cannot be a date, nan or inf") from None
    if value == []:
        raise InputError(f"{key} is an empty list")
    return value if isinstance(value, list) else [value]


def _expand(block: Block) -> Iterator[RunConfig]:
    for env, agent, preset in product(block.envs, block.agents, block.preset):
        benchmark = find_benchmark(agent)
        defaults = _defaults(benchmark, env, preset)
        own = {f.name: block.settings[f.name] for f in fields(defaults) if f.name in block.settings}
        for changes, options in product(_combinations(own), _combinations(block.env_options)):
            settings = _changed(defaults, changes)
            try:
                yield from (benchmark.configure(env, preset, seed, settings, options) for seed in block.seeds)
            except TypeError:
                raise InputError(f"games and scenes take paths in quotes, unlike {options}") from None
            except InputError:
                raise
            except (OSError, RuntimeError, ValueError) as error:
                raise InputError(f"a path in {changes | options} cannot be used: {error}") from None


def _defaults(benchmark: Benchmark, env: str, preset: str) -> Settings:
    settings = benchmark.defaults(env, preset)
    if is_montezuma(env) and (
        isinstance(settings, NetworkSettings | ScoreSettings) or benchmark.name == "expert"
    ):
        raise InputError(f"{benchmark.name} needs an env with text actions, which {env} is not")
    return settings


def _combinations(lists: Mapping[str, list[Any]]) -> list[Table]:
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def _changed(defaults: Settings, changes: Table) -> Settings:
    """TOML has no null, so "None" stands for it, as on the command line."""
    values: Table = {name: None if value == "None" else value for name, value in changes.items()}
    return replace(defaults, **values)


def _check_used(names: set[str], configs: list[RunConfig]) -> None:
    """A setting goes to the agents that have it. One that none has is a mistake."""
    known = sorted({name for config in configs for name in config.settings})
    for name in sorted(names):
        check_choice("setting", name, known)


def _check_env_options(configs: list[RunConfig]) -> None:
    """Only an env knows its options, and whether a user's files can be read."""
    distinct = {repr((config.env, config.env_options)): config for config in configs if config.env_options}
    for config in distinct.values():
        try:
            with closing(gym.make_vec(config.env, 1, **config.env_options)):
                pass
        except (TypeError, gym.error.Error) as error:
            raise InputError(f"{config.env} cannot take {config.env_options}: {error}") from None
