"""The tables of one section."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from verbgym.agents.runs.result import Result
from verbgym.benchmarks.report import measures, papers
from verbgym.benchmarks.report.document import Cell, Row, Table
from verbgym.benchmarks.report.labels import Speller
from verbgym.benchmarks.report.measures import CHECKS, NEVER, Summary, summarise
from verbgym.benchmarks.report.runs import Group
from verbgym.benchmarks.report.sections import Section, sort_names
from verbgym.envs.registration import SPLITS


@dataclass(frozen=True)
class Measure:
    """A measure is what one table shows. `of_run` gives None for a run that has no such value."""

    title: str
    of_run: Callable[[Result], float | None]
    decimals: int
    note: str = ""


_NINETY = "The first score on {} with 90% of the most points. Seeds that never get there are not averaged."
_AREA = "The points on {} as a share of the most, averaged over the steps of training."
_LEARNING = [
    measure
    for key, split in CHECKS.items()
    for measure in (
        Measure("Steps to 90%", partial(measures.steps_to_90, key=key), 0, _NINETY.format(split)),
        Measure("Area under the curve", partial(measures.area_under_curve, key=key), 3, _AREA.format(split)),
    )
]
_SUCCESSES = [
    Measure("Successes in training", lambda run: run.successes if run.steps else None, 0),
    Measure(
        "Area under the curve of successes",
        lambda run: run.success_auc / run.steps if run.steps and run.success_auc is not None else None,
        0,
        "The successes so far, averaged over the steps of training.",
    ),
    Measure(
        "Successes of the final policy",
        lambda run: run.final_successes,
        0,
        "With the policy frozen, over final_steps further steps: 10,000 unless a label says otherwise.",
    ),
]
_LATE_RATE = Measure(  # the own score of a run on a single task has too few episodes for a rate
    "Episodes won, %",
    measures.late_success_percent,
    1,
    "For an agent that learns, in the last tenth of its training.",
)


def make_tables(section: Section) -> list[Table]:
    """Return the tables for which the section has values."""
    runs = [group.runs[0] for group in section.groups]
    # The score on valid chose a run's weights, so it is shown only where an evaluation asked for it.
    splits = [
        one for one in SPLITS if one != "valid" or any(r.config.evaluation.get("split") == one for r in runs)
    ]
    sets = sorted({(name, _describe_set(run, name)) for run in runs for name in run.config.evaluation_sets})
    scores = [(split, "") for split in splits] + sets
    if section.scored_in_points:
        wanted = [_score(*one, won) for won in (False, True) for one in scores] + _LEARNING
    else:
        wanted = [_LATE_RATE, *(_score(*one, won=True) for one in sets)]
    tables = [_table(section, measure) for measure in wanted + _SUCCESSES * section.counts_successes]
    tables += [_comparison(section, cited) for cited in papers.TABLES if "only" in cited]
    return list(filter(None, tables))


def _describe_set(run: Result, name: str) -> str:
    """Two runs may give one name to different sets, which must not share a table."""
    if not (one := run.config.evaluation_sets.get(name)):
        return ""
    tasks = Speller()(run.config, {name: {key: value for key, value in asdict(one).items() if value}})[name]
    return f"Each column is the env of training. The weights were then scored on the evaluation set {tasks}."


def _score(name: str, note: str, won: bool) -> Measure:
    def of_run(run: Result) -> float | None:
        if name not in run.scores or _describe_set(run, name) != note:
            return None
        return 100 * run.scores[name].success_rate if won else run.scores[name].points

    return Measure(
        f"Episodes won on {name}, %" if won else f"Points on {name}", of_run, 1 if won else 2, note
    )


def _comparison(section: Section, cited: dict[str, Any]) -> Table | None:
    """The points on train of `only` the agents that a paper compares, if one has that paper's other LM."""
    [env], only = cited["envs"], cited["only"]
    variants = [v for v in section.variants if env in v.groups and v.agent in only["agents"]]
    if not any(only["lm"] in str(variant.groups[env].config.settings.get("lm")) for variant in variants):
        return None
    narrowed = replace(section, variants=[replace(v, groups={env: v.groups[env]}) for v in variants])
    return _table(narrowed, replace(_score("train", "", won=False), title=cited["title"]))


def _table(section: Section, measure: Measure) -> Table | None:
    # With other games or another reward, the task is not the paper's.
    fitting = [one for one in papers.TABLES if one["title"] == measure.title and not section.options]
    cited = next((one for one in fitting if set(one["envs"]) & set(section.envs)), {})
    envs, note = sort_names([*section.envs, *cited.get("envs", [])]), measure.note
    rows = [Row(v.label, [_cell(v.groups.get(env), measure) for env in envs]) for v in section.variants]
    if not (rows := [row for row in rows if any(cell.detail for cell in row.cells)]):
        return None
    if cited:
        note = f"{note} The paper's rows are from {cited['source']}. {cited['caveat']}".strip()
        for name, figures in cited["rows"].items():
            by_env = dict(zip(cited["envs"], figures, strict=True))
            cells = [_cited_cell(*by_env[env]) if env in by_env else Cell("not given") for env in envs]
            rows.append(Row(f"{name} ({cited['mark']})", cells, cited["source"]))
    return Table(measure.title, list(map(section.column, envs)), rows, note)


def _cell(group: Group | None, measure: Measure) -> Cell:
    if group is None:
        return Cell("not run")
    values = [value for value in map(measure.of_run, group.runs) if value is not None]
    if not values:
        return Cell("not measured")
    reached = [value for value in values if value != NEVER]
    seeds = f"n={len(reached)}" + (f" of {len(group.runs)}" if len(reached) < len(group.runs) else "")
    if not reached:
        return Cell("not reached", seeds)
    summary = summarise(reached)
    number = f"{{:,.{measure.decimals}f}}".format
    if summary.deviation is None:
        return Cell(number(summary.mean), seeds, summary)
    interval = f"{number(summary.low)} to {number(summary.high)}"
    return Cell(f"{number(summary.mean)} ± {number(summary.deviation)}", f"{interval}, {seeds}", summary)


def _cited_cell(mean: float, deviation: float | None = None) -> Cell:
    text = f"{mean:,g}" if deviation is None else f"{mean:.2f} ± {deviation:.2f}"
    return Cell(text, summary=Summary(mean, None, deviation))
