"""The tables of one section."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from verbgym.benchmarks.report import measures, papers
from verbgym.benchmarks.report.document import Cell, Row, Table
from verbgym.benchmarks.report.measures import NEVER, Summary, summarise
from verbgym.benchmarks.report.papers import Cited, Figure
from verbgym.benchmarks.report.runs import Group, Run
from verbgym.benchmarks.report.sections import Section, Variant, level, sort_names


@dataclass(frozen=True)
class Measure:
    title: str
    of_run: Callable[[Run], float | None]
    """None if the run has no such value."""
    decimals: int
    cited: tuple[Cited, ...] = ()
    note: str = ""


def _points(split: str, *cited: Cited) -> Measure:
    return Measure(f"Points on {split}", lambda run: run.scores.get(split, {}).get("points"), 2, cited)


def _success_rate(split: str) -> Measure:
    def percent(run: Run) -> float | None:
        return 100 * run.scores[split]["success_rate"] if split in run.scores else None

    return Measure(f"Episodes won on {split}, %", percent, 1)


_SCORES = [
    _points("train", papers.COOKING_TRAIN, papers.TIDYING_TRAIN),
    _points("test", papers.COOKING_TEST),
    _points("unseen"),
    *map(_success_rate, ["train", "test", "unseen"]),
    Measure(
        "Steps to 90%",
        measures.steps_to_90,
        0,
        note="The first validation with 90% of the most points. Seeds that never get there are not averaged.",
    ),
    Measure(
        "Area under the curve",
        measures.area_under_curve,
        3,
        note="The points on valid as a share of the most, averaged over the steps of training.",
    ),
]
_SUCCESSES = [
    Measure("Successes in training", lambda run: run.counts.get("successes") if run.steps else None, 0),
    Measure(
        "Area under the curve of successes",
        measures.mean_successes_so_far,
        0,
        note="The successes so far, averaged over the steps of training.",
    ),
    Measure(
        "Successes of the final policy",
        lambda run: run.counts.get("final_successes"),
        0,
        (papers.FINAL_SUCCESSES,),
        "With the policy frozen, over final_steps further steps: 10,000 unless a label says otherwise.",
    ),
]
# A Montezuma run's own score is of ten episodes, which is too few for a rate.
_MONTEZUMA_RATE = Measure(
    "Episodes won, %",
    measures.late_success_percent,
    1,
    (papers.MONTEZUMA_SUCCESS_RATE,),
    "For an agent that learns, in the last tenth of its training.",
)


def counts_successes(section: Section) -> bool:
    """Whether only a success pays, which is the setting of LEARN."""
    return section.family == "Montezuma" or 'reward="sparse"' in section.options


def make_tables(section: Section) -> list[Table]:
    wanted = [_MONTEZUMA_RATE] if section.family == "Montezuma" else _SCORES
    wanted = wanted + _SUCCESSES if counts_successes(section) else wanted
    tables = [_table(section, measure) for measure in wanted] + [_language_models(section)]
    return [table for table in tables if table]


def _language_models(section: Section) -> Table | None:
    [env] = papers.LANGUAGE_MODELS.envs
    variants = [
        replace(variant, groups={env: variant.groups[env]})
        for variant in section.variants
        if env in variant.groups and variant.agent in ("mipo", "gata-trufll", "gata-csm")
    ]
    if not any("gpt2" in str(variant.groups[env].config.settings.get("lm")) for variant in variants):
        return None
    measure = replace(_points("train", papers.LANGUAGE_MODELS), title="Points on train, by language model")
    return _table(replace(section, variants=variants), measure)


def _table(section: Section, measure: Measure) -> Table | None:
    variants = [variant for variant in section.variants if _has_values(variant, measure)]
    if not variants:
        return None
    # With other games or another reward, the task is not the paper's.
    cited = next((c for c in measure.cited if set(c.envs) & set(section.envs) and not section.options), None)
    envs = sort_names([*section.envs, *(cited.envs if cited else [])])
    rows = [Row(v.label, [_cell(v.groups.get(env), measure) for env in envs]) for v in variants]
    if not cited:
        return Table(measure.title, list(map(level, envs)), rows, measure.note)
    for name, figures in cited.rows.items():
        by_env = dict(zip(cited.envs, figures, strict=True))
        rows.append(
            Row(f"{name} ({cited.mark})", [_cited_cell(by_env.get(env)) for env in envs], cited.source)
        )
    note = f"{measure.note} The paper's rows are from {cited.source}. {cited.caveat}"
    return Table(measure.title, list(map(level, envs)), rows, note.strip())


def _has_values(variant: Variant, measure: Measure) -> bool:
    return any(measure.of_run(run) is not None for group in variant.groups.values() for run in group.runs)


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


def _cited_cell(figure: Figure | None) -> Cell:
    if figure is None:
        return Cell("not given")
    mean, deviation = figure
    text = f"{mean:,g}" if deviation is None else f"{mean:.2f} ± {deviation:.2f}"
    return Cell(text, summary=Summary(mean, None, deviation))
