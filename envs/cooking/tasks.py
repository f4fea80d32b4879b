"""From games to the arrays that the rules play."""

from collections.abc import Mapping, Sequence

import numpy as np

from verbgym.envs.cooking import rules
from verbgym.envs.cooking.game import PLAYER, Game
from verbgym.envs.text.tasks import Task, TaskSet, content_key, pack_splits
from verbgym.envs.text.vocabulary import Vocabulary, split_symbols

_BITS = {trait: 1 << bit for bit, trait in enumerate(rules.TRAITS)}
_GAME_WORDS = [*rules.SYMBOLS[rules.CHOP :], *rules.STATES, "fry", "roast", "grill"]


def pack_games(
    splits: Mapping[str, Sequence[Game]],
    absent: Mapping[str, str] | None = None,
    fixed: Sequence[str] = rules.SYMBOLS,
    tight: bool = False,
) -> dict[str, TaskSet]:
    """Turn the games of each split into tasks with one vocabulary, which begins with the `fixed` symbols.

    `absent` is that of `pack_splits`. With `tight`, the action space counts on no more things being held
    than the hands can take.
    """
    names = {name for games in splits.values() for game in games for name in game.traits}
    texts = {split: [_instruction(game) for game in games] for split, games in splits.items()}
    words = {word for instructions in texts.values() for words in instructions for word in words}
    vocabulary = Vocabulary.build(fixed, words | {name.lower() for name in names}, rules.RELATIONS)
    tasks = {
        split: [_task(game, text, vocabulary, tight) for game, text in zip(games, texts[split], strict=True)]
        for split, games in splits.items()
    }
    spellings = {name.lower(): name for name in names if name != name.lower()}
    return pack_splits(tasks, vocabulary, spellings, absent)


def game_key(game: Game) -> str:
    """Digest a game's world and recipe, but for the letter case and the spacing of the recipe's text."""
    traits, recipe = (
        {name: sorted(own) for name, own in game.traits.items()},
        "".join(game.recipe.lower().split()),
    )
    return content_key(recipe, game.ingredients, traits, game.places, game.exits, game.capacity)


def thing_order(game: Game) -> list[str]:
    """Return the order of a world's records, which is also that of its triplets."""
    return sorted(game.traits, key=lambda name: (name != PLAYER, "room" in game.traits[name], name))


def starting_slots(game: Game) -> int:
    """Count the inventory slots that TextWorld's command list takes to be in use at the start.

    With `--drop` the player may start with more than it can carry, and TextWorld counts no further than the
    capacity. We list what it lists, unless the things that it never counts would fill the hands for good.
    """
    return game.carried() if game.hands_never_empty() else min(game.carried(), game.capacity)


def _instruction(game: Game) -> list[str]:
    return split_symbols(f"your goal is: {game.recipe}", [*_GAME_WORDS, *map(str.lower, game.traits)])


def _task(game: Game, instruction: Sequence[str], vocabulary: Vocabulary, tight: bool) -> Task:
    index = {name: i for i, name in enumerate(thing_order(game))}
    traits = {name: sum(_BITS[trait] for trait in own) for name, own in game.traits.items()}
    wants = {}
    for name, cooking, cut in game.ingredients:
        traits[name] |= rules.INGREDIENT | (0 if game.places[name] == PLAYER else rules.UNPAID)
        wants[name] = (_BITS[cooking] | _BITS[cut]) & ~(rules.RAW | rules.UNCUT)
    traits[game.ingredients[0][0]] |= rules.FIRST_INGREDIENT

    def record(name: str) -> tuple:
        place = index[game.places[name]] if name in game.places else rules.NOWHERE
        ways = game.exits.get(name, {})
        exits = [index[ways[way]] if way in ways else rules.NOWHERE for way in rules.DIRECTIONS]
        return traits[name], vocabulary.ids[name.lower()], wants.get(name, 0), place, exits, 0, 0

    start = np.array([record(name) for name in index], rules.THING)
    start[rules.PLAYER]["capacity"], start[rules.PLAYER]["slots"] = game.capacity, starting_slots(game)
    hands = max(game.capacity, game.carried()) if tight else None
    return Task(
        start=start,
        instruction=instruction,
        max_score=game.max_score,
        max_triplets=_most_triplets(game, traits),
        max_actions=max(_most_actions(game, traits, room, hands) for room in game.having("room")),
        source=game,
        key=game_key(game),
    )


def _most_triplets(game: Game, traits: Mapping[str, int]) -> int:
    """A state gives way to another and `consumed` replaces a place, so only heat adds a triplet."""
    exits = sum(len(game.exits.get(room, ())) for room in game.having("room"))
    states = sum((own & rules.SHOWN).bit_count() for own in traits.values())
    heated = sum(own & (rules.NEEDS_COOKING | rules.COOKED) != 0 for own in traits.values())
    meal = 2  # its place, and its cooking
    return exits + len(game.places) + states + heated + meal


def _most_actions(game: Game, traits: Mapping[str, int], room: str, hands: int | None) -> int:
    """A bound for one room. A thing that is held gives at least the two commands of one that is not."""
    fixed = [own for name, own in traits.items() if game.places.get(name) == room and name != PLAYER]
    fixed = [own for own in fixed if not own & rules.PORTABLE]
    openable = sum(own & (rules.OPENED | rules.CLOSED) != 0 for own in fixed)
    holders = openable + sum(own & rules.SUPPORTER != 0 for own in fixed)
    heat = sum(own & rules.HEAT != 0 for own in fixed)
    blades = len(game.having("sharp"))

    def when_held(name: str, own: int) -> int:
        cookable = name == "meal" or own & (rules.RAW | rules.NEEDS_COOKING | rules.COOKED) != 0
        consume = (own & (rules.EDIBLE | rules.NEEDS_COOKING) != 0) + (own & rules.DRINKABLE != 0)
        return 1 + holders + consume + heat * cookable + 3 * blades * (own & rules.UNCUT != 0)

    more = [max(0, when_held(name, own) - 2) for name, own in traits.items() if own & rules.PORTABLE]
    portable = 2 * len(more) + sum(sorted(more, reverse=True)[:hands])
    ways = 2 * len(game.exits.get(room, ()))  # go, and open or close a door
    return portable + len(fixed) + openable + ways + len(["inventory", "look", "prepare meal"])
