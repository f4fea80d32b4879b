"""The tidying domain, as the shared env sees it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Integral

from verbgym.envs.errors import InputError
from verbgym.envs.text.domain import Domain
from verbgym.envs.text.tasks import TaskSet
from verbgym.envs.tidying.executor import load_executor
from verbgym.envs.tidying.expert import expert
from verbgym.envs.tidying.files import Location, read_scenes
from verbgym.envs.tidying.generator import generate_apartment
from verbgym.envs.tidying.goals import TRAIN_TASKS, deal_chores
from verbgym.envs.tidying.rules import RULES
from verbgym.envs.tidying.scene import Scene, from_graph
from verbgym.envs.tidying.tasks import pack_chores

GOALS = {"D1": 1, "D2": 2}
MAX_TASKS = 100_000
APARTMENTS = 28
"""Twenty for train, valid and test, and eight for unseen."""


def load_tasks(
    level: str, scenes: Location | Iterable[Location] | None = None, train_games: int | None = None
) -> dict[str, TaskSet]:
    """The level's tasks in generated apartments or a user's `scenes`, with `train_games` for training."""
    train_games = TRAIN_TASKS if train_games is None else train_games
    if not (isinstance(train_games, Integral) and 1 <= train_games <= MAX_TASKS):
        raise InputError(f"train_games must be a whole number from 1 to {MAX_TASKS:,}, not {train_games!r}")
    if scenes is None:
        return _generated_tasks(level, train_games)
    return _tasks(read_scenes(scenes), level, train_games)


@lru_cache(maxsize=8)
def _generated_tasks(level: str, train_games: int) -> dict[str, TaskSet]:
    scenes = [from_graph(generate_apartment(seed), f"apartment {seed}") for seed in range(APARTMENTS)]
    return _tasks(scenes, level, train_games)


def _tasks(scenes: Sequence[Scene], level: str, train_games: int) -> dict[str, TaskSet]:
    return pack_chores(scenes, deal_chores(scenes, GOALS[level], train_games))


TIDYING = Domain(
    load_tasks=load_tasks,
    rules=RULES,
    action_length=3,
    expert=expert,
    upstream="virtualhome",
    load_upstream=load_executor,
)
