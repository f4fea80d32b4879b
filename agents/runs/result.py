"""What a finished run has scored."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from verbgym.agents.runs.config import RunConfig
from verbgym.envs.errors import InputError


@dataclass(frozen=True)
class Score:
    """A score holds the means over the episodes of one evaluation.

    Args:
        points: The env's `score`, or for an env that has none the episode's return.
        max_points: The most that could be scored, or None if the env does not say.
        success_rate: The share of the episodes that were won.
        episodes: How many episodes were played.
        mean_steps: The mean length of an episode.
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
    """A result describes a finished run, as its `result.json` does.

    Args:
        path: The run folder.
        config: The agent, the env, the seed and the settings.
        steps: The env steps of training.
        scores: The score on each split and on each evaluation set, by its name.
        curve: For each metric, its value in each row, or None where it was not measured.
        seconds: The wall time of training.
        best_step: The step of the weights that were chosen.
        successes: The episodes won in training, with `success_auc` the area under their curve.
        final_successes: The episodes won in further steps with the policy frozen, if the agent counts them.
        validates_final_policy: It is False if the validations were of another policy than the scores are.
    """

    path: Path
    config: RunConfig = field(repr=False)
    steps: int
    seconds: float
    scores: dict[str, Score]
    curve: dict[str, list[float | None]] = field(default_factory=dict, repr=False)
    best_step: int = 0
    device: str = "cpu"
    successes: int | None = None
    success_auc: float | None = None
    final_successes: float | None = None
    validates_final_policy: bool = True

    def __post_init__(self) -> None:
        figures = [x or 0 for score in self.scores.values() for x in score.figures().values()]
        counts = [
            self.steps,
            self.seconds,
            self.successes or 0,
            self.success_auc or 0,
            self.final_successes or 0,
        ]
        curve = [x or 0 for values in self.curve.values() for x in values]
        steps = [0, *(step or 0 for step in self.curve.get("step", []))]
        faults = {
            "it has no score": not figures,
            "a figure is nan, inf or too large": not all(abs(x) < 1e300 for x in [*figures, *counts, *curve]),
            "a count is negative": min(counts) < 0,
            "a success rate is not from 0 to 1": not all(
                0 <= x.success_rate <= 1 for x in self.scores.values()
            ),
            "the lists of its curve differ in length": any(
                len(x) != len(steps) - 1 for x in self.curve.values()
            ),
            "the steps of its curve do not rise to its own": sorted(steps) != steps or steps[-1] > self.steps,
        }
        for fault in filter(faults.get, faults):
            raise InputError(fault)
