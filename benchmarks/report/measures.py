"""What is measured of one run, and how seeds are summed up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verbgym.agents.runs.result import Result

NEVER = math.inf
CHECKS = {"valid_points": "valid", "train_eval_points": "train"}
"""The curves of the scores that choose the weights, and the split of each. A run has one at most."""
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Summary:
    """A summary holds the figures of one cell."""

    mean: float
    seeds: int | None
    deviation: float | None = None
    low: float | None = None
    high: float | None = None
    """With `low`, the 95% percentile bootstrap interval of the mean. One seed has none."""


def summarise(values: Sequence[float]) -> Summary:
    """Sum up one value of each seed."""
    if len(values) == 1:
        return Summary(values[0], 1)
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return Summary(float(np.mean(values)), len(values), float(np.std(values, ddof=1)), low, high)


def series(run: Result, key: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps and the values of a metric of the curve, or of the `successes` so far."""
    steps = np.array(run.curve.get("step", []), float)
    if key == "successes" and {"episodes", "train_success_rate"} <= run.curve.keys():
        ended, rates = (
            np.nan_to_num(np.array(run.curve[k], float)) for k in ("episodes", "train_success_rate")
        )
        return steps, (np.diff(ended, prepend=0) * rates).round().cumsum()
    is_of_another_policy = key in CHECKS and not run.validates_final_policy
    values = np.array(
        run.curve[key] if key in run.curve and not is_of_another_policy else steps * np.nan, float
    )
    return steps[~np.isnan(values)], values[~np.isnan(values)]


def steps_to_90(run: Result, key: str) -> float | None:
    """Return the first step at which one of the `CHECKS` had 90% of the most points."""
    steps, shares = _shares(run, key)
    return float(next(iter(steps[shares >= 0.9 - 1e-4]), NEVER)) if len(steps) else None  # a curve is rounded


def area_under_curve(run: Result, key: str) -> float | None:
    """Return the mean share of the most points. Each check stands for the steps since the one before."""
    steps, shares = _shares(run, key)
    return float(np.average(shares, weights=np.diff(steps, prepend=0))) if steps.any() else None


def late_success_percent(run: Result) -> float | None:
    """Return the rate in the last tenth of training. An agent that did not train has only its score."""
    if not run.steps:
        return 100 * next(iter(run.scores.values())).success_rate
    (steps, won), ended = series(run, "successes"), series(run, "episodes")[1]
    if len(won) != len(ended):
        return None
    won, ended = (np.diff(totals, prepend=0)[steps > 0.9 * run.steps].sum() for totals in (won, ended))
    return float(100 * won / ended) if ended else None


def _shares(run: Result, key: str) -> tuple[np.ndarray, np.ndarray]:
    steps, points = series(run, key)
    most = run.scores[CHECKS[key]].max_points if CHECKS[key] in run.scores else None
    return (steps, points / most) if most and most > 0 else (steps[:0], points[:0])
