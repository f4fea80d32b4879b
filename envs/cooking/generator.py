"""Games from TextWorld's own generator, without the parts of it that do not shape the world."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest import mock

from verbgym.envs.errors import require_extra

require_extra("textworld", "textworld")

import textworld  # noqa: E402
from textworld.challenges.tw_cooking import cooking  # noqa: E402

from verbgym.envs.cooking.game import Game, from_textworld  # noqa: E402

_DEFAULTS = vars(cooking.build_argparser().parse_args([]))
_load_knowledge = cache(cooking.KnowledgeBase.load)


def make_textworld_game(settings: Mapping[str, Any], seed: int) -> textworld.Game:
    """What `tw-make tw-cooking --seed SEED` makes, before it is compiled."""
    options = textworld.GameOptions()
    options.seeds = seed
    return cooking.make({**_DEFAULTS, **settings}, options)


def generate(settings: Mapping[str, Any], seed: int) -> Game:
    with _world_only():
        game = make_textworld_game(settings, seed)
    data = {
        "world": [fact.serialize() for fact in sorted(game.facts)],
        "infos": [(key, {"name": entity.name, "type": entity.type}) for key, entity in game.entities.items()],
        "metadata": game.metadata,
    }
    return from_textworld(data, {"settings": dict(settings), "seed": seed})


@contextmanager
def _world_only() -> Iterator[None]:
    """Parse the logic once, and skip the prose and the walkthrough's check. Neither changes the world."""

    def build(maker: Any) -> Any:
        entities = {**maker._entities, "P": maker.player}
        return mock.Mock(facts=maker.facts, entities=entities, quests=maker.quests)

    with (
        mock.patch.object(cooking.KnowledgeBase, "load", _load_knowledge),
        mock.patch.object(textworld.generator, "make_grammar"),
        mock.patch.object(textworld.GameMaker, "set_walkthrough"),
        mock.patch.object(textworld.GameMaker, "build", build),
    ):
        yield
