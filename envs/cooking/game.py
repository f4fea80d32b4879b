"""A cooking game as plain data, read from what TextWorld serialises."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from verbgym.envs.cooking.rules import DIRECTIONS, STATES

PLAYER = "player"
UNLIMITED = 100
"""Inform's carrying capacity, which holds in games made without `--drop`."""

HEAT_FOR = {"fried": "fries", "roasted": "roasts", "grilled": "grills"}
VERB_FOR = {"sliced": "slice", "diced": "dice", "chopped": "chop"}

_TRAITS_OF_TYPE = {
    "P": [],
    "r": ["room"],
    "d": ["door"],
    "c": ["container"],
    "s": ["supporter"],
    "oven": ["container", "roasts"],
    "toaster": ["container", "grills"],
    "stove": ["supporter", "fries"],
    "o": ["portable"],
    "f": ["portable"],
    "meal": ["portable"],
}
_BOOKKEEPING_TYPES = ("I", "RECIPE", "ingredient", "slot")
_PROPERTIES = {*STATES, "cooked", "needs_cooking", "edible", "drinkable", "sharp"}


@dataclass(frozen=True)
class Game:
    """A game holds the start of an episode. Things go by their names as commands spell them."""

    recipe: str
    ingredients: list[list[str]]
    """Name, cooking and cut, in the recipe's order."""
    traits: dict[str, list[str]]
    """The traits of the player and of every thing, door and room."""
    places: dict[str, str]
    exits: dict[str, dict[str, str]]
    """By room and direction, the next room or the door on the way. By door, the room on each side."""
    capacity: int
    max_score: int
    origin: dict[str, Any] = field(default_factory=dict, compare=False)
    """How TextWorld gets it: the `path` of its file, or the generator's `settings` and `seed`."""

    def having(self, trait: str) -> list[str]:
        """List the things that have this trait."""
        return [name for name, traits in self.traits.items() if trait in traits]

    def carried(self) -> int:
        """Count the things that the player starts with."""
        return sum(place == PLAYER for place in self.places.values())

    def hands_never_empty(self) -> bool:
        """Tell whether the things for which TextWorld has no slot fill the hands by themselves."""
        return self.carried() >= 2 * self.capacity


def from_textworld(data: dict[str, Any], origin: dict[str, Any]) -> Game:
    """Read the `world`, `infos` and `metadata` of `textworld.Game.serialize()`."""
    infos = dict(data["infos"])
    metadata = data.get("extras", {}) | data["metadata"]  # games of 2019 keep their recipe in `extras`
    names = _read_names(infos)
    traits = {name: list(_TRAITS_OF_TYPE[infos[key]["type"]]) for key, name in names.items()}
    names["I"] = PLAYER
    if _meal_is_uncookable(data):
        traits["meal"].append("uncookable")

    places, doors, bearings, needed = {}, {}, [], {}
    for fact in data["world"]:
        predicate, keys = fact["name"], [argument["name"] for argument in fact["arguments"]]
        if keys[0] in infos and infos[keys[0]]["type"] in _BOOKKEEPING_TYPES:
            continue
        subject = names[keys[0]]
        if predicate in _PROPERTIES:
            traits[subject].append(predicate)
        elif predicate == "cooking_location":
            traits[subject].append("kitchen")
        elif predicate in ("at", "in", "on"):
            if subject in places:
                raise ValueError(f"the {subject} is in two places")
            places[subject] = names[keys[1]]
        elif predicate == "link":
            doors[subject, names[keys[2]]] = names[keys[1]]
        elif predicate.removesuffix("_of") in DIRECTIONS:
            bearings.append((names[keys[1]], predicate.removesuffix("_of"), subject))
        elif predicate.startswith("ingredient_"):
            needed[predicate] = subject
        elif predicate == "locked":
            raise ValueError(f"the {subject} is locked, and cooking games have no keys")

    ingredients = [[name, cooking, cut] for name, cooking, cut in metadata["ingredients"]]
    if [name for name, _, _ in ingredients] != [needed[key] for key in sorted(needed)]:
        raise ValueError("its metadata and its world name different ingredients")
    return Game(
        recipe=" ".join(metadata["recipe"].split()),
        ingredients=ingredients,
        traits={name: sorted(set(own)) for name, own in traits.items()},
        places=places,
        exits=_read_exits(bearings, doors),
        capacity=sum(info["type"] == "slot" for info in infos.values()) or UNLIMITED,
        max_score=metadata["max_score"],
        origin=origin,
    )


def _meal_is_uncookable(data: dict[str, Any]) -> bool:
    """The rules of the 2019 competition never make the meal `raw`, so they offer no command to cook it."""
    return "KB" in data and "raw(meal)" not in data["KB"]["logic"]


def _read_names(infos: dict[str, Any]) -> dict[str, str]:
    """The name of the player and of every thing, door and room, by TextWorld's id."""
    names = {}
    for key, info in infos.items():
        if info["type"] in _TRAITS_OF_TYPE:
            names[key] = PLAYER if key == "P" else info["name"]
        elif info["type"] not in _BOOKKEEPING_TYPES:
            raise ValueError(f"cooking games have no thing of type {info['type']!r}")
    if len(set(names.values())) < len(names):
        raise ValueError("two things have the same name")
    return names


def _read_exits(
    bearings: list[tuple[str, str, str]], doors: dict[tuple[str, str], str]
) -> dict[str, dict[str, str]]:
    exits: dict[str, dict[str, str]] = defaultdict(dict)
    for room, direction, neighbour in bearings:
        if direction in exits[room]:
            raise ValueError(f"the {room} has two exits to the {direction}")
        exits[room][direction] = doors.get((room, neighbour), neighbour)
        if (room, neighbour) in doors:
            exits[doors[room, neighbour]][direction] = neighbour
    return dict(exits)
