"""What is measured of one run, and how seeds are summed up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verbgym.benchmarks.report.runs import Run

NEVER = math.inf
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Summary:
    mean: float
    seeds: int | None
    deviation: float | None = None
    low: float | None = None
    high: float | None = None
    """With `low`, the 95% percentile bootstrap interval of the mean. One seed has none."""


def summarise(values: Sequence[float]) -> Summary:
    if len(values) == 1:
        return Summary(values[0], 1)
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return Summary(float(np.mean(values)), len(values), float(np.std(values, ddof=1)), low, high)


def steps_to_90(run: Run) -> float | None:
    steps, shares = _validations(run)
    if not len(steps):
        return None
    return float(next(iter(steps[shares >= 0.9 - 1e-4]), NEVER))  # a curve's values are rounded


def area_under_curve(run: Run) -> float | None:
    """From 0 to 1. Each validation stands for the steps since the one before."""
    steps, shares = _validations(run)
    return float(np.average(shares, weights=np.diff(steps, prepend=0))) if len(steps) else None


def mean_successes_so_far(run: Run) -> float | None:
    """LEARN's area under the curve, divided by the steps."""
    return run.counts["success_auc"] / run.steps if run.steps and "success_auc" in run.counts else None


def late_success_percent(run: Run) -> float | None:
    """Of the episodes in the last tenth of training. An agent that does not learn has only its score."""
    if not run.steps:
        return 100 * run.scores["train"]["success_rate"]
    if "successes" not in run.curve:
        return None
    late = run.curve["step"] > 0.9 * run.steps
    won, ended = (np.diff(run.curve[key], prepend=0)[late].sum() for key in ("successes", "episodes"))
    return float(100 * won / ended) if ended else None


def _validations(run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Their steps, and their points as shares of the most. An unsplit list of games validates on itself."""
    steps, points = run.series("valid_points")
    most = run.scores.get("valid", run.scores["train"])["max_points"]
    return (steps, points / most) if most > 0 else (steps[:0], points[:0])
