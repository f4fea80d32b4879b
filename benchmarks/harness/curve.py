"""A run's learning curve as a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from verbgym.envs.files import replacing


def draw_curve(result: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    steps = np.array(result["curve"]["step"])
    for key, label, style in [
        ("train_points", "training, with exploration", "-"),
        ("valid_points", "valid", "o-"),
    ]:
        points = np.array(result["curve"][key], float)
        if (known := ~np.isnan(points)).any():
            axes.plot(steps[known], points[known], style, markersize=4, label=label)

    split = "test" if "test" in result["scores"] else "train"
    score = result["scores"][split]
    axes.plot(
        result["best_step"], score["points"], "*", markersize=14, label=f"{split}, of the chosen weights"
    )
    axes.axhline(score["max_points"], color="grey", linestyle=":", label="maximum")
    axes.set_title(f"{result['agent']} on {result['env']}, seed {result['seed']}", parse_math=False)
    axes.set(xlabel="env steps", ylabel="points per episode", ylim=(0, 1.05 * score["max_points"]))
    axes.legend(loc="best")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
