"""Reads a grid, which is a TOML file, and lists its runs. It imports no torch."""

import json
import math
import tomllib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec

from verbgym.agents.runs.config import RunConfig
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.harness.env_flags import join_splits
from verbgym.benchmarks.harness.held_out import list_tasks
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.files import blaming, read_bytes

SUITES = {path.stem: path for path in sorted(Path(__file__).with_name("suites").glob("*.toml"))}
MAX_BYTES = 1 << 20
MAX_RUNS = 10_000

Table = dict[str, Any]
_Some, _Few = msgspec.Meta(min_length=1), msgspec.Meta(max_length=200)
_Choices = Annotated[dict[str, Annotated[list[Any], _Some]], _Few]
_TABLES = ("settings", "env_options", "evaluation_sets")


class Block(msgspec.Struct):
    """A block is one product of lists, and its fields are the keys of the file.

    A list within a list is one choice.
    """

    agents: Annotated[list[str], _Some]
    envs: Annotated[list[str], _Some]
    seeds: Annotated[list[int], _Some] = msgspec.field(default_factory=lambda: [0])
    preset: Annotated[list[str], _Some] = msgspec.field(default_factory=lambda: ["fast"])
    wrappers: list[str | list[str]] = []
    settings: _Choices = {}
    env_options: _Choices = {}
    evaluation_sets: Annotated[dict[str, str | Table], _Few] = {}

    @property
    def size(self) -> int:
        """Count the combinations of its lists."""
        lists: list[Any] = [self.agents, self.envs, self.seeds, self.preset, self.wrappers or [[]]]
        return math.prod(map(len, [*lists, *self.settings.values(), *self.env_options.values()]))


def find_grid(suite: str) -> Path:
    """Return the file of a suite, or of a user's own grid."""
    if suite not in SUITES and not Path(suite).is_file():
        raise InputError(f"{suite} is neither a TOML file nor a suite; the suites are {', '.join(SUITES)}")
    return SUITES.get(suite, Path(suite))


def read_grid(path: Path, overrides: Table | None = None) -> list[RunConfig]:
    """Return every run, checked, with the first seeds first. `overrides` win over each block of the file."""
    data, overrides = read_bytes(path, MAX_BYTES), overrides or {}
    with blaming(path):
        try:
            top = tomllib.loads(data.decode("utf-8-sig"))
            json.dumps([top, overrides], allow_nan=False)
        except RecursionError:
            raise ValueError("a value is nested too deeply") from None
        except (TypeError, ValueError) as error:
            raise ValueError(f"it is not TOML in UTF-8 without dates, nan and inf: {error}") from None
    try:
        return sorted(_list_runs(top, overrides), key=lambda config: config.seed)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}") from None


def check_agents(path: Path, configs: list[RunConfig]) -> None:
    """Refuse a built-in agent that cannot play an env without text actions. This may import torch."""
    pairs = {
        (config.agent, config.description.family): config for config in configs if ":" not in config.agent
    }
    for (_, family), config in pairs.items():
        if not family.text and find_spec("torch"):  # the head of a cluster needs none
            try:
                with closing(config.description.make_vec()) as envs:
                    config.make_agent(envs)
            except InputError as error:
                raise InputError(f"{path}: {config.agent} on {config.env}: {error}") from None


def _list_runs(top: Table, overrides: Table) -> list[RunConfig]:
    tables = top.pop("grid", [{}])
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise InputError("write each block of a grid under [[grid]]")
    blocks, size = [], 0
    for table in tables:
        blocks.append(_merge(top, table, overrides))
        if (size := size + blocks[-1].size) > MAX_RUNS:
            raise InputError(f"it has more runs than the limit of {MAX_RUNS:,}")
    shared = {*top.get("settings", {}), *overrides.get("settings", {})}
    configs = []
    for block in blocks:
        configs += (own := list(_expand(block)))
        _check_used(block.settings.keys() - shared, own)
    _check_used(shared, configs)
    # Only an env knows its arguments, whether a user's files can be read, and whether they are held out.
    for config in {repr((c.description, c.evaluation_sets)): c for c in configs}.values():
        if config.env_options or config.wrappers or config.evaluation_sets:
            list_tasks(config)
    return configs


def _merge(*layers: Table) -> Block:
    values: Table = {}
    for key, value in (item for layer in layers for item in layer.items()):
        check_choice("key", key, Block.__struct_fields__)
        if key not in _TABLES:
            values[key] = _listed(value)
        elif not isinstance(value, dict):
            raise InputError(f"{key} must be a table, written under [{key}]")
        else:
            own = value if key == "evaluation_sets" else {name: _listed(one) for name, one in value.items()}
            values[key] = values.get(key, {}) | own
    return msgspec.convert(values, Block)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _expand(block: Block) -> Iterator[RunConfig]:
    for env, wrappers, agent, preset in product(
        block.envs, block.wrappers or [[]], block.agents, block.preset
    ):
        benchmark, plain = find_benchmark(agent), EnvDescription.of(env, {}, wrappers)
        defaults = benchmark.defaults(plain.id, preset)
        own = {name: values for name, values in block.settings.items() if name in defaults.flat()}
        # As on the command line, a name that is no setting of the agent may be an argument of the env.
        others = {k: v for k, v in block.settings.items() if k not in own and k in plain.family.options}
        for changes, options in product(_combinations(own), _combinations(block.env_options | others)):
            options = join_splits(options)
            settings = benchmark.defaults(plain.id, preset, plain.options | options, **changes)
            config = benchmark.configure(plain, preset, 0, settings, options, (), block.evaluation_sets)
            yield from (replace(config, seed=seed) for seed in block.seeds)


def _combinations(lists: dict[str, list[Any]]) -> list[Table]:
    """TOML has no null, so "None" stands for it, as on the command line."""
    choices = ([None if value == "None" else value for value in values] for values in lists.values())
    return [dict(zip(lists, values, strict=True)) for values in product(*choices)]


def _check_used(names: set[str], configs: list[RunConfig]) -> None:
    """A setting goes to the agents that have it. One that none has is a mistake."""
    known = sorted({name for c in configs for name in [*c.settings, *c.description.family.options]})
    for name in sorted(names):
        check_choice("setting", name, known)
