"""Finds finished runs, and groups those that differ only in their seed."""

import json
import math
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import MAX_JSON_BYTES, parse_config, read_versioned
from verbgym.envs.errors import InputError

SPLITS = ("train", "valid", "test", "unseen")
_COUNTS = ("successes", "success_auc", "final_successes")
_OWN_KEY = re.compile(r'"(agent_class|env_options|success_auc)"')
_SWEEP_FOLDER = re.compile(r".*-[0-9a-f]{10}-seed\d+")


@dataclass(frozen=True)
class Run:
    name: str
    """Its folder, from the report's."""
    config: RunConfig
    steps: float
    seconds: float
    scores: dict[str, dict[str, float]]
    """By split: `points`, `max_points` and `success_rate`."""
    counts: dict[str, float]
    """Those of `successes`, `success_auc` and `final_successes` that the agent records."""
    curve: dict[str, np.ndarray]
    """Each (rows,), with nan where a row has no value."""

    def series(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """The steps at which `key` was measured, and its values."""
        steps = self.curve["step"]
        # SayCan trains as plain GATA, so its validations are not of the policy that it is scored on.
        curve = {} if self.config.agent == "gata-saycan" and key.startswith("valid") else self.curve
        values = curve.get(key, np.full_like(steps, np.nan))
        return steps[~np.isnan(values)], values[~np.isnan(values)]

    def repeats(self, other: "Run") -> bool:
        return (self.steps, self.scores, self.counts) == (other.steps, other.scores, other.counts)


@dataclass(frozen=True)
class Group:
    """The seeds of one config."""

    runs: list[Run]

    @property
    def config(self) -> RunConfig:
        return self.runs[0].config

    @property
    def env(self) -> str:
        return self.config.env.removeprefix("verbgym.envs:")

    @property
    def learns(self) -> bool:
        return self.runs[0].steps > 0


def read_runs(root: Path) -> list[Run]:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    runs, foreign = [], []
    for path in _find(root, "result.json"):
        try:
            runs.append(_read_run(root, path))
        except InputError:
            if not _is_foreign(root / path):
                raise
            foreign.append(root / path)
    if foreign:
        more = f" and {len(foreign) - 1:,} more" if foreign[1:] else ""
        print(f"Passed over {foreign[0]}{more}, which verbgym did not write.", file=sys.stderr)
    if not runs:
        raise InputError(f"{root} has no finished run: there is no result.json of verbgym's in or under it")
    return runs


def count_unfinished(root: Path) -> int:
    """A run of a sweep that fails as it starts leaves nothing but its `error.txt`."""
    started = {path.parent for path in _find(root, "config.json") if _OWN_KEY.search(_text(root / path))}
    started |= {path.parent for path in _find(root, "error.txt") if _SWEEP_FOLDER.fullmatch(path.parent.name)}
    return sum(not (root / folder / "result.json").exists() for folder in started)


def group_runs(runs: list[Run]) -> list[Group]:
    """A copy of a run counts once. Two outcomes of one seed are refused, since neither is the right one."""
    groups: dict[str, dict[int, Run]] = {}
    for run in _pool_descriptions(runs):
        seeds = groups.setdefault(run.config.identity(), {})
        first = seeds.setdefault(run.config.seed, run)
        if not run.repeats(first):
            raise InputError(
                f"the runs {first.name} and {run.name} have the same config and seed but other results; "
                "move one out of the folder"
            )
    return [Group([seeds[seed] for seed in sorted(seeds)]) for seeds in groups.values()]


def _pool_descriptions(runs: list[Run]) -> Iterator[Run]:
    """A Montezuma run whose description is its seed stands in for that seed's run of description 0."""
    present = {(run.config.identity(), run.config.seed) for run in runs}
    for run in runs:
        config, first = run.config, {"description": 0}
        if config.env_options.get("description") == config.seed:
            plain = replace(config, settings=config.settings | first, env_options=config.env_options | first)
            if (plain.identity(), config.seed) not in present:
                run = replace(run, config=plain)
        yield run


def _find(root: Path, name: str) -> list[Path]:
    """Follows links to folders, but enters no folder twice, and no hidden one."""
    found, seen = [], set()
    for folder, inner, _ in os.walk(root, followlinks=True):
        is_new = (real := Path(folder).resolve()) not in seen
        seen.add(real)
        inner[:] = sorted(one for one in inner if is_new and not one.startswith("."))
        if is_new and (real / name).is_file():
            found.append(Path(folder, name).relative_to(root))
    return sorted(found)


def _is_foreign(result: Path) -> bool:
    """Whether it starts with whole JSON, and neither it nor a config beside it has a key of ours.

    Only the start counts because Ray Tune's `result.json` has an object on each line.
    """
    text, config = _text(result), result.with_name("config.json")
    try:
        json.JSONDecoder().raw_decode(text.lstrip())
    except (ValueError, RecursionError):
        return False
    return not _OWN_KEY.search(text + (_text(config) if config.is_file() else ""))


def _text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_JSON_BYTES)


def _read_run(root: Path, path: Path) -> Run:
    data = read_versioned(root / path)
    config = parse_config(data, root / path)
    try:
        scores = {
            split: {
                key: _number(data["scores"][split][key]) for key in ("points", "max_points", "success_rate")
            }
            for split in SPLITS
            if split == "train" or split in data["scores"]
        }
        run = Run(
            path.parent.as_posix() if path.parent.name else root.resolve().name,
            config,
            _number(data["steps"]),
            _number(data["seconds"]),
            scores,
            {key: _number(data[key]) for key in _COUNTS if key in data},
            _read_curve(data["curve"]),
        )
        if run.curve["step"].max(initial=0) > run.steps:
            raise ValueError("its curve goes on after its last step")
        if any(score["success_rate"] > 1 for score in scores.values()):
            raise ValueError("it has a success rate above 1")
        return run
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else f"{error!s:.200}"
        raise InputError(f"{root / path} is damaged: {cause}") from None


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError(f"{value!r:.40} is not a finite number from 0 up")
    return float(value)


def _read_curve(lists: dict[str, list[Any]]) -> dict[str, np.ndarray]:
    curve = {key: np.array(values, float) for key, values in lists.items()}
    steps = curve["step"]
    if any(values.shape != (len(steps),) or np.isinf(values).any() for values in curve.values()):
        raise ValueError("its curve is not one list of numbers for each key, all of one length")
    if not (np.diff(steps, prepend=0) > 0).all():
        raise ValueError("the steps of its curve do not rise")
    if "episodes" in curve and "train_success_rate" in curve:
        won = np.diff(curve["episodes"], prepend=0) * np.nan_to_num(curve["train_success_rate"])
        curve["successes"] = won.round().cumsum()
    return curve
