"""Finds finished runs, and groups those that differ only in their seed."""

import glob
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import parse_config, read_versioned
from verbgym.benchmarks.sweep.jobs import identity
from verbgym.envs.errors import InputError

SPLITS = ("train", "valid", "test", "unseen")
_COUNTS = ("successes", "success_auc", "final_successes")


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
    if not (paths := _find(root, "result.json")):
        raise InputError(f"{root} has no finished run: there is no result.json in it or under it")
    return [_read_run(root, path) for path in paths]


def count_unfinished(root: Path) -> int:
    started = {path.parent for path in _find(root, "metrics.jsonl") + _find(root, "error.txt")}
    return sum(not (root / folder / "result.json").exists() for folder in started)


def group_runs(runs: list[Run]) -> list[Group]:
    """A copy of a run counts once. Two outcomes of one seed are refused, since neither is the right one."""
    groups: dict[str, dict[int, Run]] = {}
    for run in runs:
        seeds = groups.setdefault(identity(run.config), {})
        first = seeds.setdefault(run.config.seed, run)
        if not run.repeats(first):
            raise InputError(
                f"the runs {first.name} and {run.name} have the same config and seed but other results; "
                "move one out of the folder"
            )
    return [Group([seeds[seed] for seed in sorted(seeds)]) for seeds in groups.values()]


def _find(root: Path, name: str) -> list[Path]:
    """Unlike `Path.glob`, this follows links to folders."""
    return sorted(map(Path, glob.glob(f"**/{name}", root_dir=root, recursive=True)))  # noqa: PTH207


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
        return Run(
            path.parent.as_posix() if path.parent.name else root.resolve().name,
            config,
            _number(data["steps"]),
            _number(data["seconds"]),
            scores,
            {key: _number(data[key]) for key in _COUNTS if key in data},
            _read_curve(data["curve"]),
        )
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{root / path} is damaged: {cause}") from None


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"{value!r:.40} is not a finite number")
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
