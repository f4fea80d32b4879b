"""Everything that the rules take for granted about a game. Their kernels check no index."""

import re
from itertools import pairwise

from verbgym.envs.cooking.game import HEAT_FOR, PLAYER, UNLIMITED, VERB_FOR, Game
from verbgym.envs.cooking.rules import DIRECTIONS, MAX_ROOMS, MAX_THINGS, SYMBOLS

MAX_NAME, MAX_RECIPE = 60, 2000  # characters

_SURROGATE = re.compile(r"[\ud800-\udfff]")  # JSON can spell one, but nothing can print it
_OPPOSITE = dict(zip(DIRECTIONS, ["west", "south", "north", "east"], strict=True))
_FOOD = {"raw", "uncut", "cooked", "needs_cooking", "edible", "drinkable", *HEAT_FOR, *VERB_FOR}
_TRAITS_OF_KIND = {
    "room": {"kitchen"},
    "door": {"open", "closed"},
    "container": {"open", "closed", "roasts", "grills"},
    "supporter": {"fries"},
    "portable": {"sharp", "uncookable", *_FOOD},
}
_EXCLUSIVE = [
    {"open", "closed"},
    {"roasts", "grills"},
    {"uncut", *VERB_FOR},
    {"raw", "needs_cooking", *HEAT_FOR},
    {"needs_cooking", "edible"},
    {"needs_cooking", "cooked"},
]


def check_game(game: Game) -> None:
    """Raise a `ValueError` with the cause, unless the rules can play `game` and it can be won."""
    _check_names(game)
    _check_traits(game)
    _check_places(game)
    _check_exits(game)
    _check_recipe(game)


def _need(condition: object, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def _check_names(game: Game) -> None:
    rooms = len(game.having("room"))
    things = len(game.traits) - rooms
    _need(things <= MAX_THINGS, f"it has {things} things; the limit is {MAX_THINGS}")
    _need(rooms <= MAX_ROOMS, f"it has {rooms} rooms; the limit is {MAX_ROOMS}")
    for name in game.traits:
        plain = isinstance(name, str) and name.isprintable() and "." not in name and all(name.split(" "))
        _need(plain and len(name) <= MAX_NAME, f"{name!r:.80} is not a name of up to {MAX_NAME} characters")
        _need(name in (PLAYER, "meal") or name.lower() not in SYMBOLS, f"the name {name!r} is a game word")
    _need(len({name.lower() for name in game.traits}) == len(game.traits), "two names differ only in case")
    # `put X on ...` would sort among the commands of a thing called `X ...`, and not in the order of names.
    for name, later in pairwise(sorted(game.having("portable"))):
        _need(not later.startswith(f"{name} "), f"the name {later!r} begins with the name {name!r}")


def _check_traits(game: Game) -> None:
    _need(game.traits.get(PLAYER) == [], "it has no player")
    _need(
        {*game.traits.get("meal", ())} - {"uncookable"} == {"edible", "portable"}, "it has no meal to prepare"
    )
    _need(len(game.having("kitchen")) == 1, "it needs exactly one kitchen")
    for name, own in game.traits.items():
        _need(name == PLAYER or _go_together(own), f"the {name} cannot be {' and '.join(own) or 'nothing'}")


def _go_together(traits: list[str]) -> bool:
    own = set(traits)
    # A ready-cooked ingredient may keep its `raw`.
    shown = own - {"raw"} if "cooked" in own else own
    return (
        len(own) == len(traits)
        and any(kind in own and own - {kind} <= others for kind, others in _TRAITS_OF_KIND.items())
        and all(len(shown & exclusive) <= 1 for exclusive in _EXCLUSIVE)
        and ("door" not in own or len(own) == 2)
        and ("sharp" not in own or not own & _FOOD)
        and ("raw" not in own or "edible" in own)
        and ("cooked" in own or not own & HEAT_FOR.keys())
    )


def _check_places(game: Game) -> None:
    rooms, supporters = set(game.having("room")), game.having("supporter")
    openable = [name for name in game.having("container") if {"open", "closed"} & set(game.traits[name])]
    allowed = dict.fromkeys([PLAYER, *supporters, *game.having("container")], rooms)
    holders = {PLAYER, *rooms, *supporters, *openable}
    allowed |= {name: holders for name in game.having("portable") if name != "meal"}
    for name in allowed:
        _need(name in game.places, f"the {name} is nowhere")
    for name, place in game.places.items():
        _need(place in allowed.get(name, ()), f"the {name} cannot start in or on the {place}")


def _check_exits(game: Game) -> None:
    rooms, doors = game.having("room"), game.having("door")
    for name in doors:
        sides = set(game.exits.get(name, {}).values())
        _need(
            len(sides) == 2 == len(game.exits[name]) and sides <= {*rooms}, f"the {name} joins no two rooms"
        )
    for name, ways in game.exits.items():
        _need(name in rooms or name in doors, f"the {name} has exits but is no room")
        for direction, beyond in ways.items():
            back = game.exits.get(beyond, {}).get(_OPPOSITE.get(direction, ""))
            through = name in rooms or _OPPOSITE.get(direction) in ways
            _need(back == name != beyond and through, f"the way {direction} of the {name} does not lead back")
    reached = [game.places[PLAYER]]
    for name in reached:
        reached += {*game.exits.get(name, {}).values()} - {*reached}
    for name in rooms:
        _need(name in reached, f"the {name} cannot be reached")


def _check_recipe(game: Game) -> None:
    _need(isinstance(game.recipe, str) and not _SURROGATE.search(game.recipe), "its recipe is not text")
    _need(len(game.recipe) <= MAX_RECIPE, f"its recipe is over the limit of {MAX_RECIPE:,} characters")
    _need(all(isinstance(one, list) for one in game.ingredients), "each ingredient must be a list")
    foods = {name for name, _, _ in game.ingredients}
    _need(1 <= len(foods) == len(game.ingredients) <= 5, "a recipe has 1 to 5 different ingredients")
    points, hands = len(["prepare meal", "eat meal"]), len(foods)
    for name, cooking, cut in game.ingredients:
        _need(name in game.places and "portable" in game.traits[name], f"the ingredient {name} is missing")
        own = set(game.traits[name])
        to_cook, to_cut = cooking not in {"raw", *own}, cut not in {"uncut", *own}
        impossible = f"the {name} cannot be made {cooking} and {cut}"
        _need(cooking in ("raw", *HEAT_FOR) and cut in ("uncut", *VERB_FOR), impossible)
        fresh = own & {"raw", "needs_cooking"} and "cooked" not in own
        cookable = fresh and game.having(HEAT_FOR[cooking]) if to_cook else own & HEAT_FOR.keys() <= {cooking}
        cuttable = "uncut" in own and game.having("sharp") if to_cut else own & VERB_FOR.keys() <= {cut}
        _need(cookable and cuttable and "sharp" not in own, impossible)
        points += (game.places[name] != PLAYER) + to_cook + to_cut
        hands = max(hands, 1 + to_cut)
    _need(
        game.capacity in range(hands, UNLIMITED + 1), f"the player must carry {hands} to {UNLIMITED} things"
    )
    _need(game.max_score == points, f"its max_score is {game.max_score!r}, but its recipe pays {points}")
