"""The learning curves of one section: a panel for each env, a line for each row of the tables."""

import io
import math
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from verbgym.benchmarks.report import papers
from verbgym.benchmarks.report.document import Picture
from verbgym.benchmarks.report.labels import Variant
from verbgym.benchmarks.report.measures import CHECKS, series
from verbgym.benchmarks.report.runs import Group
from verbgym.benchmarks.report.sections import Section, sort_names
from verbgym.benchmarks.report.short_names import legend

_STYLE: Any = dict.fromkeys(["text.parse_math", "text.usetex", "axes.spines.top", "axes.spines.right"], False)
_DASHES = ["-", "--", "-."]


@dataclass(frozen=True)
class Plot:
    """A plot shows the metric `key` as a moving average over `window` rows."""

    name: str
    key: str
    axis: str
    caption: str
    window: int = 1


_CHECKS = [Plot(split, key, f"points on {split}", f"Points on {split}.") for key, split in CHECKS.items()]
_TRAINING = Plot(
    "training",
    "train_points",
    "points per training episode",
    "Points of the training episodes, exploration included, as a moving average of 10 rows.",
    window=10,
)
_ADAPTATION = replace(
    _TRAINING,
    name="adaptation",
    caption="The same, for an adapted prior ({}) and a frozen one ({}).".format(*papers.ADAPTATION),
)
_SUCCESSES = Plot("successes", "successes", "successful episodes so far", "Successes during training.")


def make_pictures(section: Section, stem: str) -> list[Picture]:
    """Return the pictures for which the section has curves, with file names that begin with `stem`."""
    plots = dict.fromkeys([*_CHECKS, _SUCCESSES if section.counts_successes else _TRAINING], section.variants)
    pair = [variant for variant in section.variants if variant.agent in papers.ADAPTATION]
    if len({variant.agent for variant in pair}) == 2 and _TRAINING in plots:
        plots[_ADAPTATION] = pair
    with rc_context(_STYLE | {"font.size": 9}):
        return list(filter(None, (_picture(section, stem, plot, own) for plot, own in plots.items())))


def mean_curve(group: Group, key: str, window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Return the steps, the mean and the deviation, over the range of steps that all seeds cover."""
    curves = [series(run, key) for run in group.runs]
    if not all(len(steps) for steps, _ in curves):
        return None
    first, last = max(steps[0] for steps, _ in curves), min(steps[-1] for steps, _ in curves)
    at = np.linspace(first, max(first, last), max(len(steps) for steps, _ in curves))
    lines = np.array([np.interp(at, steps, _moving_average(values, window)) for steps, values in curves])
    return at, lines.mean(axis=0), lines.std(axis=0, ddof=len(lines) > 1)


def _moving_average(values: np.ndarray, window: int) -> np.ndarray:
    sums = np.convolve(values, np.ones(window))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


def _picture(section: Section, stem: str, plot: Plot, variants: list[Variant]) -> Picture | None:
    groups = [group for variant in variants for group in variant.groups.values()]
    envs = sort_names(group.config.env for group in groups if mean_curve(group, plot.key, plot.window))
    if not envs:
        return None
    across = 2 if len(envs) == 4 else min(len(envs), 3 if len(envs) < 10 else 5)
    down = math.ceil(len(envs) / across)
    height = (2.9 if across < 5 else 2.0) * down + 0.5 + 0.2 * math.ceil(len(variants) / 2)
    figure = Figure(figsize=(10 if across > 1 else 7, height), layout="constrained")
    lines, pens = {}, _pens(section.variants)
    for number, env in enumerate(envs, 1):
        axes = figure.add_subplot(down, across, number)
        for variant in variants:
            index = section.variants.index(variant)
            if env in variant.groups and (line := _draw(axes, plot, variant.groups[env], *pens[index])):
                lines[index] = line
        axes.set(title=section.column(env), xlabel="env steps", xlim=(0, None))
        axes.set_ylabel(plot.axis if (number - 1) % across == 0 else "")
        axes.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(4))
        axes.grid(alpha=0.25)
    names, key = legend([section.variants[index] for index in sorted(lines)])
    labels = [textwrap.fill(name, 50, max_lines=3) for name in names]
    columns = max(1, min(6, int(figure.get_figwidth() * 13) // (min(max(map(len, labels)), 50) + 6)))
    handles = [lines[index] for index in sorted(lines)]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    figure.suptitle(textwrap.shorten(section.title, 90))
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120)
    caption = f"{plot.caption} Lines are means over seeds, and bands are ± half a standard deviation."
    return Picture(f"{stem}-{plot.name}.png", f"{caption} {key}".strip(), png.getvalue())


def _pens(variants: list[Variant]) -> list[tuple[Any, str]]:
    """A colour for each agent and dashes for its variants, or else a colour for each row."""
    agents = [variant.agent for variant in variants]
    colours = list(dict.fromkeys(agents))
    pens = [(colours.index(agent), agents[:row].count(agent)) for row, agent in enumerate(agents)]
    if not 1 < len(colours) <= 10 or max(dash for _, dash in pens) >= len(_DASHES):
        pens = [(row % 10, row // 10 % len(_DASHES)) for row in range(len(variants))]
    return [(colormaps["tab10"](colour), _DASHES[dash]) for colour, dash in pens]


def _draw(axes: Axes, plot: Plot, group: Group, colour: Any, dashes: str) -> Any:
    if not group.learns:
        split = CHECKS.get(plot.key)
        points = [run.scores[split].points for run in group.runs if split in run.scores]
        return axes.axhline(float(np.mean(points)), color=colour, linestyle=":") if points else None
    if not (curve := mean_curve(group, plot.key, plot.window)):
        return None
    steps, mean, deviation = curve
    axes.fill_between(
        steps, mean - deviation / 2, mean + deviation / 2, color=colour, alpha=0.18, linewidth=0
    )
    marker = "o" if steps[0] == steps[-1] else ""
    return axes.plot(steps, mean, color=colour, linestyle=dashes, marker=marker)[0]
