"""Finds finished runs, and groups those that differ only in their seed."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import MAX_JSON_BYTES, RunFolder
from verbgym.agents.runs.result import Result
from verbgym.benchmarks.sweep.jobs import ERROR_FILE, FOLDER_NAME
from verbgym.envs.errors import InputError, warn

_OWN_KEY = re.compile(r'"(agent_class|env_options|success_auc)"')


@dataclass(frozen=True)
class Group:
    """A group holds the seeds of one config."""

    runs: list[Result]

    @property
    def config(self) -> RunConfig:
        """Return the config of the first seed."""
        return self.runs[0].config

    @property
    def learns(self) -> bool:
        """Tell whether the runs trained."""
        return self.runs[0].steps > 0


def read_runs(root: Path) -> list[Result]:
    """Return every result under `root`, with its path from there. Other programs' results are passed over."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    runs, foreign = [], []
    for folder in _find(root, "result.json"):
        try:
            name = folder.relative_to(root) if folder != root else Path(root.resolve().name)
            runs.append(replace(RunFolder(folder).read_result(), path=name))
        except InputError:
            if not _is_foreign(folder):
                raise
            foreign.append(folder / "result.json")
    if foreign:
        more = f" and {len(foreign) - 1:,} more" if foreign[1:] else ""
        warn(f"Passed over {foreign[0]}{more}, which verbgym did not write.")
    if not runs:
        raise InputError(f"{root} has no finished run: there is no result.json of verbgym's in or under it")
    return runs


def count_unfinished(root: Path) -> int:
    """Count our run folders without a result. A run that fails as it starts leaves only its error."""
    started = {one for one in _find(root, "config.json") if _OWN_KEY.search(_text(one / "config.json"))}
    started |= {one for one in _find(root, ERROR_FILE) if FOLDER_NAME.fullmatch(one.name)}
    return sum(not RunFolder(one).finished for one in started)


def group_runs(runs: list[Result]) -> list[Group]:
    """Group the seeds. A copy counts once, and two outcomes of one seed are refused."""
    groups: dict[str, dict[int, Result]] = {}
    for run in _pool_replicates(runs):
        first = groups.setdefault(_key(run.config), {}).setdefault(run.config.seed, run)
        if (run.steps, run.scores, run.success_auc) != (first.steps, first.scores, first.success_auc):
            raise InputError(
                f"the runs {first.path} and {run.path} have the same config and seed but other results; "
                "move one out of the folder"
            )
    return [Group([seeds[seed] for seed in sorted(seeds)]) for seeds in groups.values()]


def _key(config: RunConfig) -> str:
    """Without the module of a user's env, `identity` cannot tell which of its arguments name files."""
    named = [*config.env_options, *config.settings, *config.evaluation_sets]
    files = [[*own.values()] for name, own in sorted(config.files.items()) if name.partition(".")[0] in named]
    return repr([config.identity(), files])


def _pool_replicates(runs: list[Result]) -> Iterator[Result]:
    """A run whose replicate is its seed stands in for that seed's run of replicate 0, if there is none."""
    present = {(_key(run.config), run.config.seed) for run in runs}
    for run in runs:
        config = plain = run.config
        for name, option in config.description.family.options.items():
            if option.replicate and config.env_options.get(name) == config.seed:
                settings = {key: value for key, value in plain.settings.items() if key != name}
                plain = replace(plain, settings=settings, env_options=plain.env_options | {name: 0})
        yield run if plain is config or (_key(plain), config.seed) in present else replace(run, config=plain)


def _find(root: Path, name: str) -> list[Path]:
    """The folders with a file of this name. It follows links, but enters none twice, and no hidden one."""
    found, seen = [], set()
    for folder, inner, _ in os.walk(root, followlinks=True):
        is_new = (real := Path(folder).resolve()) not in seen
        seen.add(real)
        inner[:] = sorted(one for one in inner if is_new and not one.startswith("."))
        if is_new and (real / name).is_file():
            found.append(Path(folder))
    return sorted(found)


def _is_foreign(folder: Path) -> bool:
    """Whether its result starts with whole JSON, and neither that nor a config has a key of ours.

    Only the start counts because Ray Tune's `result.json` has an object on each line.
    """
    text, config = _text(folder / "result.json"), folder / "config.json"
    try:
        json.JSONDecoder().raw_decode(text.lstrip())
    except (ValueError, RecursionError):
        return False
    return not _OWN_KEY.search(text + (_text(config) if config.is_file() else ""))


def _text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_JSON_BYTES)
