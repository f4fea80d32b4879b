"""The cooking domain, as the shared env sees it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from verbgym.envs.cooking.expert import expert
from verbgym.envs.cooking.levels import extra_training_games, shipped_games
from verbgym.envs.cooking.rules import RULES
from verbgym.envs.cooking.tasks import pack_games
from verbgym.envs.errors import InputError
from verbgym.envs.text.domain import Domain, Player
from verbgym.envs.text.tasks import TaskSet


def load_tasks(level: str, games: Any = None, train_games: int | None = None) -> dict[str, TaskSet]:
    """The level's games, with `train_games` of them for training; or a user's own `games`."""
    if games is not None:
        raise NotImplementedError
    if train_games is not None and train_games < 1:
        raise InputError(f"train_games must be at least 1, not {train_games}")
    return _load_level(level, train_games)


@lru_cache(maxsize=8)
def _load_level(level: str, train_games: int | None) -> dict[str, TaskSet]:
    splits = shipped_games(level)
    if train_games is not None:
        shipped = splits["train"][:train_games]
        splits["train"] = shipped + extra_training_games(level, train_games - len(shipped))
    return pack_games(splits)


def load_upstream() -> Callable[[Any], Player]:
    raise NotImplementedError


COOKING = Domain(
    load_tasks=load_tasks,
    rules=RULES,
    action_length=4,
    expert=expert,
    upstream="textworld",
    load_upstream=load_upstream,
)
