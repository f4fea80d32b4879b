"""The tidying domain, as the shared env sees it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any

from verbgym.envs.errors import InputError
from verbgym.envs.files import printable
from verbgym.envs.task_files import by_split, splits_left_out
from verbgym.envs.text.domain import Domain, Relations
from verbgym.envs.text.levels import join_levels, list_levels
from verbgym.envs.text.tasks import TaskSet
from verbgym.envs.tidying.executor import load_executor
from verbgym.envs.tidying.expert import expert
from verbgym.envs.tidying.files import read_scenes
from verbgym.envs.tidying.generator import generate_apartment
from verbgym.envs.tidying.goals import (
    TRAIN_TASKS,
    Rearrangement,
    count_seen,
    deal_apart,
    deal_goals,
    shared_scene,
)
from verbgym.envs.tidying.rules import RULES
from verbgym.envs.tidying.scenarios import read_scenarios
from verbgym.envs.tidying.scene import Scene, from_graph
from verbgym.envs.tidying.sorting import COUNTS, draw_tasks
from verbgym.envs.tidying.tasks import pack_rearrangements

GOALS = {"D1": 1, "D2": 2}
SORT = "Sort"
MAX_TASKS = 100_000
APARTMENTS = 28
"""Twenty for train, valid and test, and eight for unseen."""


def load_tasks(
    level: str,
    scenes: Any = None,
    train_games: int | None = None,
    extra_levels: Any = None,
    scenarios: Any = None,
) -> dict[str, TaskSet]:
    """Load tasks in generated apartments or `scenes`, with `train_games` to train on for each of the levels.

    The Sort level has rooms of its own, or else those of `scenarios`.
    """
    if train_games is not None and not (isinstance(train_games, Integral) and 1 <= train_games <= MAX_TASKS):
        raise InputError(f"train_games must be a whole number from 1 to {MAX_TASKS:,}, not {train_games!r}")
    if level == SORT:
        if scenes is not None or extra_levels:
            raise InputError("the Sort level takes neither scenes nor extra_levels; its files are scenarios")
        if scenarios is None:
            return _sorting_tasks(train_games or COUNTS["train"])
        if train_games is not None:
            raise InputError("give scenarios or train_games, not both: your own scenarios are all played")
        return _pack_sorting({"train": read_scenarios(scenarios)})
    if scenarios is not None:
        raise InputError(f"scenarios are sorting tasks: play them on VirtualHomeTidy-{SORT}-v0")
    train_games = train_games or TRAIN_TASKS
    sizes = tuple(GOALS[one] for one in list_levels(level, extra_levels, GOALS))
    if scenes is None:
        return _generated_tasks(sizes, train_games)
    splits = by_split("scenes", scenes, lambda paths: read_scenes(paths, max(sizes)))
    if not isinstance(scenes, Mapping):
        return _tasks(splits["train"], sizes, train_games)
    held_out = [scene for split, own in splits.items() if split != "train" for scene in own]
    if shared := shared_scene(splits["train"], held_out):
        raise InputError(printable(f"{shared}. To hold out other goals in the same scenes, give one list"))
    dealt = join_levels([deal_apart(splits, size, train_games) for size in sizes])
    return pack_rearrangements(splits["train"] + held_out, dealt, splits_left_out("scenes", scenes))


@lru_cache(maxsize=4)
def _sorting_tasks(train_games: int) -> dict[str, TaskSet]:
    counts = COUNTS | {"train": train_games}
    return _pack_sorting({split: draw_tasks(split, count) for split, count in counts.items()})


def _pack_sorting(splits: Mapping[str, Sequence[Rearrangement]]) -> dict[str, TaskSet]:
    return pack_rearrangements([task.scene for tasks in splits.values() for task in tasks], splits, {})


@lru_cache(maxsize=8)
def _generated_tasks(sizes: tuple[int, ...], train_games: int) -> dict[str, TaskSet]:
    scenes = [from_graph(generate_apartment(seed), f"apartment {seed}") for seed in range(APARTMENTS)]
    return _tasks(scenes, sizes, train_games)


def _tasks(scenes: Sequence[Scene], sizes: tuple[int, ...], train_games: int) -> dict[str, TaskSet]:
    dealt, seen = join_levels([deal_goals(scenes, size, train_games) for size in sizes]), count_seen(scenes)
    # One level's held-out goal may be a part of another level's training task.
    held_out = {goal for split in dealt.keys() - {"train"} for task in dealt[split] for goal in task.goals}
    dealt["train"] = [task for task in dealt["train"] if held_out.isdisjoint(task.goals)]
    if not dealt["train"]:
        raise InputError("every training task has a goal that another level holds out; give more tasks")
    absent = {
        split: f"{scenes[0].origin} has too few goals to hold any out" for split in dealt if not dealt[split]
    }
    if not seen:
        absent["unseen"] = (
            f"it needs an apartment that is not trained on, and {scenes[0].origin} is the only one"
        )
    elif shared := shared_scene(scenes[:seen], scenes[seen:]):
        absent["unseen"] = shared
    return pack_rearrangements(scenes, dealt, absent)


TIDYING = Domain(
    load_tasks=load_tasks,
    rules=RULES,
    relations=Relations(within=("inside", "on"), holds="holds", near="close"),
    action_length=3,
    expert=expert,
    upstream="virtualhome",
    load_upstream=load_executor,
    verbs=("close", "grab", "open", "putback", "putin", "walktowards"),
)
