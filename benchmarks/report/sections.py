"""Sorts groups into sections that can be compared, and names each group by what sets it apart."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import gymnasium as gym

from verbgym.agents.runs.config import RunConfig
from verbgym.benchmarks.harness.catalog import agent_names, find_benchmark
from verbgym.benchmarks.report.runs import Group
from verbgym.envs.errors import InputError

_AGENT_ORDER = "mipo gata gata-kl gata-trufll gata-csm gata-saycan ppo ppo-learn ppo-learn-state"
_BUDGET = ("steps", "episodes")
_LONGEST_SHARED_LABEL = 40
_UNSET = "(not recorded)"

Item = TypeVar("Item")
Changes = tuple[str, ...]
"""Each as `name=value`."""


@dataclass(frozen=True)
class Variant:
    """A row of the tables: an agent, with the same changes to its preset on each env."""

    agent: str
    label: str
    groups: dict[str, Group]
    """By env."""


@dataclass(frozen=True)
class Section:
    """One family of envs with one preset and one set of env options, and one budget on each env."""

    family: str
    preset: str
    options: Changes
    budget: str | None
    """If the folder has other budgets on these envs."""
    variants: list[Variant]
    footnotes: list[str]

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.family, f"preset {self.preset}", *self.options, self.budget]))

    @property
    def groups(self) -> list[Group]:
        return [group for variant in self.variants for group in variant.groups.values()]

    @property
    def envs(self) -> list[str]:
        return sort_names(group.env for group in self.groups)


def make_sections(groups: list[Group]) -> list[Section]:
    families = _bins(groups, lambda g: (family(g.env), g.config.preset, _env_changes(g.config)))
    return [
        Section(name, preset, options, budget, *_variants(part))
        for name, preset, options in sorted(families, key=lambda key: (key[0] == "Montezuma", key))
        for budget, part in _split_by_budget(families[name, preset, options])
    ]


def family(env: str) -> str:
    return env.partition("-")[0]


def level(env: str) -> str:
    """`D2` of `TextWorldCooking-D2-v0`. A later version keeps its number."""
    return env.partition("-")[2].removesuffix("-v0") or env


def sort_names(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=_natural)


def describe_budget(config: RunConfig) -> str:
    unit = "steps" if config.settings.get("steps") else "episodes"
    count = config.settings.get(unit)
    return f"{count:,} {unit}" if isinstance(count, int) else f"{count} {unit}"


def _natural(text: str) -> tuple[str, str]:
    return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(12), text.replace(",", "")), text


def _bins(items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Any, list[Item]]:
    bins = defaultdict(list)
    for item in items:
        bins[key(item)].append(item)
    return bins


def _spell(values: dict[str, Any], keys: Iterable[str]) -> Changes:
    return tuple(
        f"{key}={json.dumps(values[key], ensure_ascii=False) if key in values else _UNSET}"
        for key in sorted(keys)
    )


def _env_changes(config: RunConfig) -> Changes:
    """An option that a setting decides, such as a Montezuma task's description, tells rows apart instead."""
    options = config.env_options
    return _spell(options, [key for key in options if config.settings.get(key, _UNSET) != options[key]])


def _split_by_budget(groups: list[Group]) -> list[tuple[str | None, list[Group]]]:
    learners = [group for group in groups if group.learns]
    if len({(g.env, describe_budget(g.config)) for g in learners}) == len({g.env for g in learners}):
        return [(None, groups)]
    parts = _bins(learners, lambda group: describe_budget(group.config))
    for group in groups:
        if not group.learns:  # its score holds for any budget
            fitting = [part for part in parts.values() if any(g.env == group.env for g in part)]
            for part in fitting or parts.values():
                part.append(group)
    return [(budget, parts[budget]) for budget in sort_names(parts)]


def _variants(groups: list[Group]) -> tuple[list[Variant], list[str]]:
    variants, footnotes = [], []
    agents = _bins(groups, lambda group: group.config.agent)
    for agent in sorted(agents, key=lambda name: (not agents[name][0].learns, _rank(name), name)):
        rows = _bins(zip(_changes(agents[agent]), agents[agent], strict=True), lambda pair: pair[0])
        shared = sorted(set.intersection(*map(set, rows)))
        name = agent
        if len(", ".join(shared)) > _LONGEST_SHARED_LABEL:
            name += "†"
            footnotes.append(f"{name} has {', '.join(shared)}.")
        else:
            shared = []
        for changes in sorted(rows, key=lambda changes: _natural(" ".join(changes))):
            own = ", ".join(change for change in changes if change not in shared)
            by_env = {group.env: group for _, group in rows[changes]}
            variants.append(Variant(agent, f"{name} ({own})" if own else name, by_env))
    return variants, footnotes


def _rank(agent: str) -> int:
    order = _AGENT_ORDER.split()
    return order.index(agent) if agent in order else len(order)


def _changes(groups: list[Group]) -> list[Changes]:
    """For each group of one agent, what differs from the preset; or if that is unknown, from the others."""
    values = [_values(group.config) for group in groups]
    keys = {key for own in values for key in own}
    agreed = {k: values[0][k] for k in values[0] if all(own.get(k, _UNSET) == values[0][k] for own in values)}
    bases = [agreed | _preset(group.config) for group in groups]
    changed = [
        {key for key in keys if key not in base or own.get(key, _UNSET) != base[key]}
        for own, base in zip(values, bases, strict=True)
    ]
    # The section states the budget. Only where all else is equal, as for two runs of `random`, does the row.
    for hidden in [{*_BUDGET, "env_id", "env_options"}, {"env_id", "env_options"}, set()]:
        changes = [_spell(own, names - hidden) for own, names in zip(values, changed, strict=True)]
        if len({(group.env, change) for group, change in zip(groups, changes, strict=True)}) == len(groups):
            break
    return changes


def _values(config: RunConfig) -> dict[str, Any]:
    extra = {"env_id": config.env, "env_options": config.env_options}
    return config.settings | extra


def _preset(config: RunConfig) -> dict[str, Any]:
    """Of a built-in agent on a registered env. A name in a result file never makes us import its module."""
    env = config.env.removeprefix("verbgym.envs:")
    if config.agent in agent_names() and env in gym.registry:
        with suppress(InputError):
            return asdict(find_benchmark(config.agent).defaults(env, config.preset))
    return {}
