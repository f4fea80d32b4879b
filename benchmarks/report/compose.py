"""Puts a folder's runs together as a document."""

from pathlib import Path

from verbgym.agents.runs.result import Result
from verbgym.benchmarks.report.curves import make_pictures
from verbgym.benchmarks.report.document import Chapter, Document
from verbgym.benchmarks.report.runs import count_unfinished, group_runs, read_runs
from verbgym.benchmarks.report.sections import Section, describe_budget, make_sections
from verbgym.benchmarks.report.short_names import file_stems
from verbgym.benchmarks.report.tables import make_tables
from verbgym.envs.registration import SPLITS

_HOW_TO_READ = (
    "A cell gives the mean ± the standard deviation over seeds, then the 95% bootstrap interval of the mean "
    "and the number of seeds, n. With few seeds, that interval is too narrow. Only runs that differ in "
    "nothing but the seed are averaged. Brackets after an agent give the settings that were changed "
    "from its preset, and † points to more of them."
)
_PAPER_PRESET = "These runs use the paper preset, apart from any budget or setting that is named here."
_OTHER_PRESET = (
    "These runs are not a replication of the papers' experiments: the {} preset has its own network, budget "
    "and settings. A paper's figures stand beside ours for reference only."
)


def compose(root: Path) -> Document:
    """Return the report of every finished run under `root`."""
    found = read_runs(root)
    groups = group_runs(found)
    runs = [run for group in groups for run in group.runs]
    minutes = sum(run.seconds for run in runs) / 60
    totals = [f"Finished runs: {len(runs):,}. Their training took {minutes:,.1f} minutes, added up."]
    if copies := len(found) - len(runs):
        totals.append(f"Copies of a run, not counted again: {copies:,}.")
    if unfinished := count_unfinished(root):
        totals.append(f"Unfinished or failed runs, left out: {unfinished:,}.")
    sections = make_sections(groups)
    chapters = list(map(_chapter, sections, file_stems(sections)))
    return Document([" ".join(totals), _HOW_TO_READ], chapters, _list_runs(runs))


def _chapter(section: Section, stem: str) -> Chapter:
    tables, firsts = make_tables(section), [(group.config.env, group.runs[0]) for group in section.groups]
    facts = {
        "Budget": {env: describe_budget(run.config) for env, run in firsts if run.steps},
        "Most points on train": {
            env: f"{most:.3g}"
            for env, run in firsts
            if "train" in run.scores and (most := run.scores["train"].max_points)
        },
    }
    notes = [" ".join(f"{name}: {_by_env(values, section)}." for name, values in facts.items() if values)]
    if any(row.source for table in tables for row in table.rows):
        notes.insert(0, _PAPER_PRESET if section.preset == "paper" else _OTHER_PRESET.format(section.preset))
    notes += section.footnotes
    return Chapter(section.title, list(filter(None, notes)), tables, make_pictures(section, stem))


def _by_env(values: dict[str, str], section: Section) -> str:
    if len(distinct := set(values.values())) == 1:
        return distinct.pop()
    return "; ".join(f"{values[env]} on {section.column(env)}" for env in section.envs if env in values)


def _list_runs(runs: list[Result]) -> list[list[str | float]]:
    scored = {name for run in runs for name in run.scores}
    names = [split for split in SPLITS if split in scored] + sorted(scored - set(SPLITS))
    lines: list[list[str | float]] = [["run", "agent", "env", "preset", "seed", "steps", "seconds"]]
    lines[0] += [f"{name}_points" for name in names]
    for run in sorted(runs, key=lambda run: run.path):
        config = run.config
        lines.append(
            [
                run.path.as_posix(),
                config.agent,
                config.env,
                config.preset,
                config.seed,
                run.steps,
                run.seconds,
            ]
        )
        lines[-1] += [round(run.scores[name].points, 4) if name in run.scores else "" for name in names]
    return lines
