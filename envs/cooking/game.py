"""A cooking game as plain data, read from what TextWorld serialises."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from verbgym.envs.cooking.rules import DIRECTIONS, STATES

PLAYER = "player"
UNLIMITED = 100
"""Inform's carrying capacity, which holds in games made without `--drop`."""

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
_PROPERTIES = {*STATES, "cooked", "needs_cooking", "edible", "drinkable", "sharp"}


@dataclass(frozen=True)
class Game:
    """The start of a game. Things go by their names as commands spell them."""

    recipe: str
    ingredients: list[list[str]]
    """Name, cooking and cut, in the recipe's order."""
    traits: dict[str, list[str]]
    """Of the player and every thing, door and room."""
    places: dict[str, str]
    exits: dict[str, dict[str, str]]
    """By room and direction, the next room or the door on the way. By door, the room on each side."""
    capacity: int
    max_score: int
    origin: dict[str, Any] = field(default_factory=dict, compare=False)
    """How TextWorld gets it: the `path` of its JSON file, or the generator's `settings` and `seed`."""

    def having(self, trait: str) -> list[str]:
        return [name for name, traits in self.traits.items() if trait in traits]


def from_textworld(data: dict[str, Any], origin: dict[str, Any]) -> Game:
    """Read the `world`, `infos` and `metadata` of `textworld.Game.serialize()`."""
    infos = dict(data["infos"])
    names = {key: info["name"] for key, info in infos.items() if info["type"] in _TRAITS_OF_TYPE}
    names["P"] = PLAYER
    if len(set(names.values())) < len(names):
        raise ValueError("two things have the same name")
    traits = {name: list(_TRAITS_OF_TYPE[infos[key]["type"]]) for key, name in names.items()}
    names["I"] = PLAYER

    places, doors, bearings = {}, {}, []
    for fact in data["world"]:
        predicate = fact["name"]
        subject, *others = (names.get(argument["name"]) for argument in fact["arguments"])
        if subject is None:  # about the recipe or an inventory slot
            continue
        if predicate in _PROPERTIES:
            traits[subject].append(predicate)
        elif predicate == "cooking_location":
            traits[subject].append("kitchen")
        elif predicate in ("at", "in", "on"):
            places[subject] = others[0]
        elif predicate == "link":
            doors[subject, others[1]] = others[0]
        elif predicate.removesuffix("_of") in DIRECTIONS:
            bearings.append((others[0], predicate.removesuffix("_of"), subject))
        elif predicate == "locked":
            raise ValueError(f"the {subject} is locked, and cooking games have no keys")

    exits: dict[Any, dict[str, Any]] = defaultdict(dict)
    for room, direction, neighbour in bearings:
        exits[room][direction] = doors.get((room, neighbour), neighbour)
        if (room, neighbour) in doors:
            exits[doors[room, neighbour]][direction] = neighbour

    metadata = data["metadata"]
    return Game(
        recipe=" ".join(metadata["recipe"].split()),
        ingredients=[[name, cooking, cut] for name, cooking, cut in metadata["ingredients"]],
        traits={name: sorted(set(own)) for name, own in traits.items()},
        places={name: str(place) for name, place in places.items()},
        exits=dict(exits),
        capacity=sum(info["type"] == "slot" for info in infos.values()) or UNLIMITED,
        max_score=metadata["max_score"],
        origin=origin,
    )
