"""What a run has done so far: its totals, and the rows of `metrics.jsonl`."""

import math
from dataclasses import dataclass, field
from typing import Any

from verbgym.agents.protocol import Report
from verbgym.envs.errors import InputError


@dataclass
class History:
    """The history holds a run's totals and its rows of metrics so far."""

    steps: int = 0
    episodes: int = 0
    successes: int = 0
    success_area: float = 0.0
    """The area under the curve of the successes so far against steps."""
    seconds: float = 0.0
    rows: list[dict[str, Any]] = field(default_factory=list)
    sums: dict[str, list[float]] = field(default_factory=dict)
    """By metric, its sum and its count since the last row."""

    def add(self, report: Report) -> None:
        """Count one step of training, and stop the run if a metric is not finite."""
        self.steps += int(report.steps)
        self.episodes += len(report.points)
        self.success_area += (self.successes + int(report.successes) / 2) * int(report.steps)
        self.successes += int(report.successes)
        if len(report.points):
            self._add("train_points", float(sum(report.points)), len(report.points))
            self._add("train_success_rate", float(report.successes), len(report.points))
        for name, value in report.metrics.items():
            if not math.isfinite(value):
                raise InputError(f"training stopped: {name} became {value} at step {self.steps:,}")
            self._add(name, float(value), 1)

    def _add(self, name: str, total: float, count: int) -> None:
        before = self.sums.get(name, [0.0, 0])
        self.sums[name] = [before[0] + total, before[1] + count]

    def end_row(self, **extra: float) -> None:
        """Append a row with the totals, the means since the last row, and any `extra` values."""
        means = {name: total / count for name, (total, count) in self.sums.items()}
        totals = {"step": self.steps, "episodes": self.episodes, "seconds": round(self.seconds, 2)}
        self.rows.append(totals | means | extra)
        self.sums = {}

    def curve(self) -> dict[str, list[float | None]]:
        """Return the main metrics as columns, rounded, with None where a row has no value."""
        checks = "train_eval" if self.latest("train_eval_points") is not None else "valid"
        keys = [f"{kind}_{name}" for kind in ("train", checks) for name in ("points", "success_rate")]
        return {
            key: [round(row[key], 4) if key in row else None for row in self.rows]
            for key in ("step", "episodes", "seconds", *keys)
        }

    def latest(self, name: str) -> float | None:
        """Return the last value of a metric, or None if it has none yet."""
        return next((row[name] for row in reversed(self.rows) if name in row), None)
