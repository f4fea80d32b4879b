"""The cooking domain, as the shared env sees it."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import Any

from verbgym.envs.cooking import explore
from verbgym.envs.cooking.expert import expert
from verbgym.envs.cooking.explore_games import EXPLORE, explore_games
from verbgym.envs.cooking.game import Game
from verbgym.envs.cooking.game_files import MAX_GAMES, read_splits
from verbgym.envs.cooking.levels import LEVELS, extra_training_games, shipped_games
from verbgym.envs.cooking.reworded import REWORDED, reworded_games
from verbgym.envs.cooking.rules import CHOP, RULES, SYMBOLS, TAKE
from verbgym.envs.cooking.tasks import pack_games
from verbgym.envs.cooking.wording import reword
from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.task_files import splits_left_out
from verbgym.envs.text.domain import Domain, Player, Relations
from verbgym.envs.text.levels import join_levels, list_levels
from verbgym.envs.text.tasks import TaskSet

_OWN_GAMES = {REWORDED: reworded_games, EXPLORE: explore_games}


def load_tasks(
    level: str,
    games: Any = None,
    train_games: int | None = None,
    extra_levels: Any = None,
    wording: str | None = None,
) -> dict[str, TaskSet]:
    """Load the games of the level and any `extra_levels`, with `train_games` of each to train on; or `games`.

    The `wording` of their recipes is `plain` or `varied`. By default only Reworded's own games vary.
    """
    if wording is not None:
        check_choice("wording", wording, ["plain", "varied"])
    if games is not None:
        if other := "train_games" * (train_games is not None) or "extra_levels" * bool(extra_levels):
            raise InputError(f"give games or {other}, not both: your own games are all played")
        return _packer(level)(_worded(read_splits(games), wording), splits_left_out("games", games))
    if train_games is not None and not (isinstance(train_games, Integral) and 1 <= train_games <= MAX_GAMES):
        raise InputError(f"train_games must be a whole number from 1 to {MAX_GAMES:,}, not {train_games!r}")
    return dict(_load_levels(list_levels(level, extra_levels, [*LEVELS, *_OWN_GAMES]), train_games, wording))


@lru_cache(maxsize=8)
def _load_levels(levels: tuple[str, ...], train_games: int | None, wording: str | None) -> dict[str, TaskSet]:
    parts = []
    for level in levels:
        splits = _OWN_GAMES[level](train_games) if level in _OWN_GAMES else shipped_games(level)
        if train_games is not None:
            splits["train"] = splits["train"][:train_games]
            if missing := train_games - len(splits["train"]):
                splits["train"] += extra_training_games(level, missing)
        parts.append(_worded(splits, wording or ("varied" if level == REWORDED else "plain")))
    return _packer(levels[0])(join_levels(parts))


def _packer(level: str) -> Callable[..., dict[str, TaskSet]]:
    return explore.pack_explored if level == EXPLORE else pack_games


def _worded(splits: dict[str, list[Game]], wording: str | None) -> dict[str, list[Game]]:
    if wording != "varied":
        return splits
    return {split: reword(games, split) for split, games in splits.items()}


def load_upstream() -> Callable[[Any], Player]:
    """Import TextWorld, and return the class that plays a game on it."""
    from verbgym.envs.cooking.upstream import TextWorldPlayer

    return TextWorldPlayer


def _load_exploring_upstream() -> Callable[[Any], Player]:
    start = load_upstream()
    return lambda game: explore.ExploringPlayer(start(game), game)


COOKING = Domain(
    load_tasks=load_tasks,
    rules=RULES,
    relations=Relations(
        within=("in", "on", "at"),
        bearings={"north_of": (0, -1), "south_of": (0, 1), "east_of": (1, 0), "west_of": (-1, 0)},
    ),
    action_length=4,
    expert=expert,
    upstream="textworld",
    load_upstream=load_upstream,
    verbs=("open", *SYMBOLS[CHOP : TAKE + 1]),
    refusable=("prepare", "take"),
)
EXPLORING = replace(
    COOKING,
    rules=explore.RULES,
    expert=explore.reading_expert,
    load_upstream=_load_exploring_upstream,
    observability="partial",
    unread=explore.UNREAD,
)
