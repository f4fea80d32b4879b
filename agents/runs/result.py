"""What a finished run has scored."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verbgym.agents.runs.config import RunConfig


@dataclass(frozen=True)
class Score:
    """The means over the episodes of one evaluation.

    Args:
        points: The env's `score`, or for an env that has none the episode's return.
        max_points: The most that could be scored, or None if the env does not say.
        split: The split that was played.
        metrics: What the agent itself has counted, such as an LLM's tokens.
    """

    points: float
    max_points: float | None
    success_rate: float
    episodes: int
    mean_steps: float = 0.0
    split: str = field(default="", compare=False)
    metrics: dict[str, Any] = field(default_factory=dict, compare=False)

    def figures(self) -> dict[str, Any]:
        """Return the five figures that `result.json` has for each split."""
        return {name: getattr(self, name) for name in list(self.__dataclass_fields__)[:5]}


@dataclass(frozen=True)
class Result:
    """A finished run, as its `result.json` tells it.

    Args:
        path: The run folder.
        scores: By split, and by the name of each evaluation set.
        curve: For each metric, its value in each row, or None where it was not measured.
        seconds: The wall time of training.
        best_step: The step of the weights that were chosen.
    """

    path: Path
    config: RunConfig = field(repr=False)
    steps: int
    seconds: float
    scores: dict[str, Score]
    curve: dict[str, list[float | None]] = field(default_factory=dict, repr=False)
    best_step: int = 0
    device: str = "cpu"
