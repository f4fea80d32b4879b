"""Games from TextWorld's own generator, with or without the parts of it that do not shape the world."""

import threading
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import count
from types import FunctionType, SimpleNamespace
from typing import Any

from verbgym.envs.errors import InputError, require_extra

require_extra("textworld", "textworld")

import textworld  # noqa: E402
from textworld.challenges.tw_cooking import cooking  # noqa: E402

from verbgym.envs.cooking.game import Game, from_textworld  # noqa: E402

TEXTWORLD_LOCK = threading.RLock()
"""TextWorld has one parser for all its logic and grammar files, which threads must take in turn."""

_DEFAULTS = vars(cooking.build_argparser().parse_args([]))
_MOST_FAILURES_IN_A_ROW = 200


class NoSuchGameError(InputError):
    """TextWorld's generator has failed on this seed."""


class _WorldMaker(textworld.GameMaker):
    """Skips the prose, and the walkthrough's check, which compiles the game. Neither changes the world."""

    def set_walkthrough(self, commands: list[str]) -> None:
        pass

    def build(self) -> SimpleNamespace:
        entities = {**self._entities, "P": self.player}
        return SimpleNamespace(facts=self.facts, entities=entities, quests=self.quests)


def _rebind(function: Callable[..., Any], **names: Any) -> Callable[..., Any]:
    """A copy of `function` that sees other globals. Unlike a patch, it changes nothing for other callers."""
    return FunctionType(function.__code__, {**function.__globals__, **names})


_make_game = _rebind(cooking.make, KnowledgeBase=SimpleNamespace(load=cache(cooking.KnowledgeBase.load)))
_make_world = _rebind(
    _make_game,
    textworld=SimpleNamespace(
        GameMaker=_WorldMaker, generator=SimpleNamespace(make_grammar=lambda options, rng: None)
    ),
)


def make_textworld_game(settings: Mapping[str, Any], seed: int) -> textworld.Game:
    """Return what `tw-make tw-cooking --seed SEED` makes, before it is compiled."""
    return _run(_make_game, settings, seed)


def generate(settings: Mapping[str, Any], seed: int) -> Game:
    """Return the same game as `make_textworld_game` does, but far sooner."""
    game = _run(_make_world, settings, seed)
    data = {
        "world": [fact.serialize() for fact in sorted(game.facts)],
        "infos": [(key, {"name": entity.name, "type": entity.type}) for key, entity in game.entities.items()],
        "metadata": game.metadata,
    }
    return from_textworld(data, {"settings": dict(settings), "seed": seed})


def generate_many(settings: Mapping[str, Any], first_seed: int) -> Iterator[Game]:
    """Yield the games of `first_seed` and later seeds, skipping those on which TextWorld fails."""
    failures = 0
    for seed in count(first_seed):
        try:
            yield generate(settings, seed)
            failures = 0
        except NoSuchGameError:
            failures += 1
            if failures == _MOST_FAILURES_IN_A_ROW:
                raise


def _run(make: Callable[..., Any], settings: Mapping[str, Any], seed: int) -> Any:
    with TEXTWORLD_LOCK:
        try:
            options = textworld.GameOptions()
            options.seeds = seed
            return make({**_DEFAULTS, **settings}, options)
        except (AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise NoSuchGameError(
                f"TextWorld's generator fails on seed {seed} with these settings ({error!r:.100})"
            ) from error
