"""Names the rows of a table by what sets each apart from its preset and from the others."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from verbgym.agents.runs.config import RunConfig
from verbgym.benchmarks.harness.catalog import agent_names, find_benchmark
from verbgym.benchmarks.report.runs import Group
from verbgym.envs.errors import InputError

_STATED_ELSEWHERE = {"steps", "episodes", "split"}
_LONGEST_SHARED_LABEL = 40

Item = TypeVar("Item")


@dataclass(frozen=True)
class Variant:
    """A variant is a row of the tables: an agent with the same changes on each env.

    Args:
        settings: The changes that its label names, each as `name=value`.
    """

    agent: str
    label: str
    groups: dict[str, Group]
    settings: list[str]


class Speller:
    """A speller writes values as `name=value`.

    Files get a mark of their contents, and equal files get one spelling.
    """

    def __init__(self) -> None:
        self._files: dict[str, str] = {}

    def __call__(self, config: RunConfig, values: Mapping[str, Any]) -> dict[str, str]:
        spelt = {}
        for name, value in values.items():
            text = json.dumps(
                int(value) if type(value) is float and value % 1 == 0 else value, ensure_ascii=False
            )
            files = [(k, *own.values()) for k, own in sorted(config.files.items()) if k.split(".")[0] == name]
            if files:  # Windows' paths are cut at either kind of slash
                text = re.sub(r'"([^"(]*)"', lambda path: f'"{PureWindowsPath(path[1]).name}"', text)
                text += f" #{zlib.crc32(repr(files).encode()):08x}"
                text = self._files.setdefault(repr(files), text) if name in config.env_options else text
            spelt[name] = f"{name}={text}"
        return spelt


def preset_of(config: RunConfig) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a built-in agent's class defaults, and today's preset with its env options. Nothing is imported
    for a name in a result, so for a user's agent or env both are empty."""
    if config.agent in agent_names() and ":" not in config.env:
        with suppress(InputError):
            benchmark = find_benchmark(config.agent)
            settings = benchmark.defaults(config.env, config.preset, config.env_options | config.settings)
            return type(settings)().flat(), {
                **settings.flat(),
                **benchmark.env_options(config.env, config.preset),
            }
    return {}, {}


class _Differences:
    """A group's values, each as `name=value`, and how they stand to its preset.

    Attributes:
        chosen: What the user asked for. A result of format 1 does not say.
        drift: What differs from today's preset.
        usual: What needs no mention: the defaults of the class, and what the section or the table states.
    """

    def __init__(self, group: Group, spell: Speller) -> None:
        config, (plain, preset) = group.config, preset_of(group.config)
        sets = {name: asdict(one) for name, one in config.evaluation_sets.items()}
        options = {
            k: v for k, v in config.env_options.items() if k in preset
        } | config.description.unusual_options
        own = spell(config, sets | plain | config.settings | options | config.evaluation)
        stated = _STATED_ELSEWHERE - (config.evaluation.keys() & {"episodes"})
        self.group, self.env, self.values = group, config.env, set(own.values())
        self.preset = set(spell(config, preset).values())
        named = [name for name, option in config.description.family.options.items() if option.names_row]
        asked = {*config.chosen, *config.evaluation, *named} - stated
        self.chosen = {own[name] for name in asked if name in own}
        self.drift = {own[name] for name in preset.keys() - stated if name in own} - self.preset
        self.usual = {*spell(config, plain | sets).values(), *(own[name] for name in stated if name in own)}


def make_variants(agent: str, groups: list[Group], spell: Speller) -> tuple[list[Variant], str]:
    """Return the rows of one agent, and its footnote if it needs one.

    Presets differ by level, and change. So a label holds only what the user chose and what tells two runs on
    one env apart. Any other difference from today's preset goes into the footnote, and splits no row.
    """
    rows = [_Differences(group, spell) for group in groups]
    by_env = sort_into(
        rows, lambda row: row.env if row.preset else ""
    )  # with no preset, all envs are compared
    shared = {env: set.intersection(*(row.values for row in own)) for env, own in by_env.items()}
    deliberate = set.intersection(*(row.drift - row.usual for row in rows))

    def candidates(row: _Differences) -> list[frozenset[str]]:
        varied = row.values - shared[row.env if row.preset else ""]
        longer = [
            varied - row.preset - row.usual,
            varied - row.preset,
            varied,
            {f"run={row.group.runs[0].path}"},
        ]
        return [frozenset(row.chosen | deliberate | more) for more in longer]

    for labels in zip(*map(candidates, rows), strict=True):  # the shortest that tell all groups apart
        if len({(row.env, label) for row, label in zip(rows, labels, strict=True)}) == len(rows):
            break
    common = frozenset.intersection(*labels)
    moved = common if len(", ".join(common)) > _LONGEST_SHARED_LABEL else frozenset()
    variants: dict[str, dict[str, Group]] = defaultdict(dict)
    unsaid, marked, named = defaultdict[str, set[str]](set), set(), {}
    for row, label in zip(rows, labels, strict=True):
        variants[text := ", ".join(sorted(label - moved))][row.env] = row.group
        named[text] = sorted(label - moved)
        if rest := row.drift - label | moved:
            unsaid[row.env] |= rest
            marked.add(text)
    return [
        Variant(
            agent, agent + "†" * (text in marked) + f" ({text})" * bool(text), variants[text], named[text]
        )
        for text in sorted(variants, key=natural)
    ], _footnote(agent, unsaid)


def _footnote(agent: str, by_env: dict[str, set[str]]) -> str:
    if not by_env:
        return ""
    everywhere = set.intersection(*by_env.values())
    extras = sort_into(sorted(by_env, key=natural), lambda env: ", ".join(sorted(by_env[env] - everywhere)))
    parts = [", ".join(sorted(everywhere))]
    parts += [f"{more} on {', '.join(map(level, envs))}" for more, envs in extras.items() if more]
    return f"{agent}† also differs from today's preset, with {'; '.join(filter(None, parts))}."


def level(env: str) -> str:
    """Return `D2` of `Name-D2-v0`. A later version keeps its number, and an id with no level stays whole."""
    rest = env.partition("-")[2].removesuffix("-v0")
    return env if re.fullmatch(r"(v\d+)?", rest) else rest


def natural(text: str) -> tuple[str, str]:
    """Return a key that sorts the numbers in names as numbers."""
    return re.sub(r"(?<![.\d])\d+", lambda digits: digits[0].zfill(12), text.replace(",", "")), text


def sort_into(items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Any, list[Item]]:
    """Return the items by their key, in their order."""
    bins = defaultdict(list)
    for item in items:
        bins[key(item)].append(item)
    return bins
