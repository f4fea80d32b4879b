"""Puts a folder's runs together as a document."""

from pathlib import Path

from verbgym.benchmarks.report.curves import make_pictures
from verbgym.benchmarks.report.document import Chapter, Document
from verbgym.benchmarks.report.runs import SPLITS, Run, count_unfinished, group_runs, read_runs
from verbgym.benchmarks.report.sections import Section, describe_budget, level, make_sections
from verbgym.benchmarks.report.tables import make_tables

_HOW_TO_READ = (
    "A cell gives the mean ± the standard deviation over seeds, then the 95% bootstrap interval of the mean "
    "and the number of seeds, n. With few seeds, that interval is too narrow. Only runs that differ in "
    "nothing but the seed are averaged. Brackets after an agent give the settings that differ from "
    "its preset."
)
_PAPER_PRESET = "These runs use the paper preset, apart from any budget or setting that is named here."
_OTHER_PRESET = (
    "These runs are not a replication of the papers' experiments: the {} preset has its own network, budget "
    "and settings. A paper's figures stand beside ours for reference only."
)


def compose(root: Path) -> Document:
    found = read_runs(root)
    groups = group_runs(found)
    runs = [run for group in groups for run in group.runs]
    minutes = sum(run.seconds for run in runs) / 60
    totals = [f"Finished runs: {len(runs):,}. Their training took {minutes:,.1f} minutes, added up."]
    if copies := len(found) - len(runs):
        totals.append(f"Copies of a run, not counted again: {copies:,}.")
    if unfinished := count_unfinished(root):
        totals.append(f"Unfinished or failed runs, left out: {unfinished:,}.")
    chapters = [
        Chapter(section.title, _notes(section), make_tables(section), make_pictures(section))
        for section in make_sections(groups)
    ]
    return Document([" ".join(totals), _HOW_TO_READ], chapters, _list_runs(runs))


def _notes(section: Section) -> list[str]:
    budgets = {group.env: describe_budget(group.config) for group in section.groups if group.learns}
    most = {group.env: f"{group.runs[0].scores['train']['max_points']:.3g}" for group in section.groups}
    return [
        _PAPER_PRESET if section.preset == "paper" else _OTHER_PRESET.format(section.preset),
        " ".join(
            f"{name}: {_by_env(values, section.envs)}."
            for name, values in [("Budget", budgets), ("Most points on train", most)]
            if values
        ),
        *section.footnotes,
    ]


def _by_env(values: dict[str, str], envs: list[str]) -> str:
    if len(distinct := set(values.values())) == 1:
        return distinct.pop()
    return "; ".join(f"{values[env]} on {level(env)}" for env in envs if env in values)


def _list_runs(runs: list[Run]) -> list[list[str | float]]:
    lines: list[list[str | float]] = [["run", "agent", "env", "preset", "seed", "steps", "seconds"]]
    lines[0] += [f"{split}_points" for split in SPLITS]
    for run in sorted(runs, key=lambda run: run.name):
        config = run.config
        lines.append(
            [run.name, config.agent, config.env, config.preset, config.seed, int(run.steps), run.seconds]
        )
        lines[-1] += [round(run.scores[s]["points"], 4) if s in run.scores else "" for s in SPLITS]
    return lines
