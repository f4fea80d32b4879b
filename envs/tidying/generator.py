"""Seeded apartments, as scene graphs in VirtualHome's format.

The tables imitate the counts of VirtualHome's own seven apartments. Any change to what this file draws
changes the default tasks, and so needs a new version of the ids.
"""

from collections import Counter
from typing import Any

from verbgym.envs.errors import InputError
from verbgym.envs.stable_random import StableRandom
from verbgym.envs.tidying.scene import PROPERTIES, ROLES

# For each room, the equally likely numbers of each class in it.
# fmt: off
_FURNISHINGS = {
    "bathroom": {"bathroomcabinet": [1], "bathroomcounter": [1]},
    "bedroom": {"nightstand": [0, 1, 1, 1, 2, 2], "bookshelf": [0, 1, 1, 1, 1, 1], "desk": [0, 1, 1, 1, 2],
                "coffeetable": [0, 1], "sofa": [0, 0, 0, 1], "cabinet": [0, 1, 1], "computer": [0, 1]},
    "kitchen": {"kitchentable": [1, 1, 1, 1, 1, 2], "kitchencabinet": [0, 4, 6, 8, 8, 8, 8, 9],
                "kitchencounter": [1, 2, 3], "bookshelf": [0, 1, 1, 1, 2, 2], "sofa": [0, 0, 0, 1],
                "nightstand": [0, 0, 0, 0, 0, 1, 2], "fridge": [1, 1, 1, 1, 1, 2], "stove": [1],
                "dishwasher": [0, 1, 1, 1], "microwave": [1], "tv": [0, 1]},
    "livingroom": {"sofa": [1, 1, 1, 1, 1, 2], "coffeetable": [0, 1, 1, 1, 1, 1], "desk": [0, 1, 1, 1, 1, 1],
                   "bookshelf": [0, 1, 1, 1, 2, 2], "nightstand": [0, 1], "cabinet": [0, 0, 0, 1], "tv": [1],
                   "computer": [0, 1, 1, 1, 1, 1]},
}
# For each class of furniture: the chance of a group of items, the group, and the least and most copies of it.
_CLUTTER = {
    "kitchentable": [(0.6, "waterglass cutleryknife cutleryfork plate", 2, 5), (0.25, "apple", 4, 8),
                     (0.4, "plate", 1, 3), (0.4, "dishbowl", 1, 2), (0.3, "mug", 1, 2),
                     (0.15, "cupcake", 1, 3), (0.15, "book", 1, 1), (0.2, "poundcake", 1, 1),
                     (0.2, "juice", 1, 1), (0.15, "pancake", 1, 1), (0.15, "pudding", 1, 1),
                     (0.15, "whippedcream", 1, 1), (0.1, "coffeepot", 1, 1)],
    "kitchencounter": [(0.45, "dishbowl", 1, 3), (0.15, "plate", 3, 5), (0.25, "coffeepot", 1, 1),
                       (0.1, "mug", 1, 2), (0.1, "apple", 1, 3)],
    "bookshelf": [(0.6, "book", 1, 5), (0.15, "dishbowl", 1, 2), (0.1, "wineglass", 2, 3),
                  (0.1, "plate", 1, 2), (0.05, "remotecontrol", 1, 1), (0.05, "whippedcream", 1, 1)],
    "coffeetable": [(0.3, "apple", 1, 3), (0.3, "cupcake", 1, 3), (0.2, "wineglass", 2, 2),
                    (0.3, "plate", 1, 1), (0.3, "dishbowl", 1, 1), (0.2, "book", 1, 1), (0.2, "mug", 1, 1),
                    (0.1, "waterglass", 1, 1), (0.15, "wine", 1, 1), (0.1, "remotecontrol", 1, 1)],
    "desk": [(0.4, "mug", 1, 1), (0.35, "cupcake", 1, 2), (0.35, "plate", 1, 1), (0.08, "apple", 4, 8),
             (0.15, "waterglass", 1, 1), (0.1, "book", 1, 1), (0.08, "juice", 1, 1),
             (0.08, "poundcake", 1, 1)],
    "nightstand": [(0.08, "mug", 1, 1), (0.04, "book", 1, 1)],
    "sofa": [(0.05, "remotecontrol", 1, 1)],
    "bathroomcounter": [(0.9, "waterglass", 1, 1)],
    "microwave": [(0.7, "plate", 1, 1), (0.3, "dishbowl", 1, 1)],
    "fridge": [(0.1, "juice", 1, 1), (0.1, "pudding", 1, 1), (0.05, "wine", 1, 2)],
    "kitchencabinet": [(0.02, "plate", 1, 3), (0.02, "wineglass", 1, 2)],
}
# fmt: on
_FACES_A_SCREEN = {"coffeetable": 0.85, "sofa": 0.7, "kitchentable": 0.45, "bookshelf": 0.35, "tv": 0.6}
_FACES_OTHERWISE, _FACES_WITH_PARENT = 0.1, 0.8
_SECOND_BEDROOM = 0.15
_LIMITS = {"item": range(15, 68), "container": range(5, 16), "surface": range(10, 19)}

_Piece = tuple[str, list[str]]
"""A class, and the classes of the items in or on it."""


def generate_apartment(seed: int, scale: int = 1) -> dict[str, Any]:
    """Generate a scene graph with `scale` times the usual rooms and contents.

    Save it with `json.dump` to use it as `scenes=`.
    """
    if scale < 1:
        raise InputError(f"scale must be at least 1, not {scale}")
    rng = StableRandom(f"apartment {seed}")
    builder = _Builder(rng)
    for _ in range(scale):
        for kind, pieces in _plan(rng):
            builder.add_room(kind, pieces)
    return {"nodes": builder.nodes, "edges": builder.edges}


def _plan(rng: StableRandom) -> list[tuple[str, list[_Piece]]]:
    """Furnish rooms until their totals are like those of a real apartment."""
    while True:
        kinds = [*_FURNISHINGS, *["bedroom"] * rng.chance(_SECOND_BEDROOM)]
        rooms = [(kind, _furnish(kind, rng)) for kind in rng.shuffled(kinds)]
        totals = Counter(
            ROLES[own] for _, pieces in rooms for kind, items in pieces for own in [kind, *items]
        )
        if all(totals[role] in limits for role, limits in _LIMITS.items()):
            return rooms


def _furnish(room: str, rng: StableRandom) -> list[_Piece]:
    counts = rng.shuffled(_FURNISHINGS[room].items())
    return [(kind, _clutter(kind, rng)) for kind, options in counts for _ in range(rng.choice(options))]


def _clutter(kind: str, rng: StableRandom) -> list[str]:
    items = []
    for chance, group, least, most in _CLUTTER.get(kind, []):
        if rng.chance(chance):
            items += group.split() * rng.randint(least, most)
    return items


class _Builder:
    """Ids come in runs, as Unity's do. The gaps stand for the walls and props that the loader drops."""

    def __init__(self, rng: StableRandom) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.edges: list[dict[str, Any]] = []
        self._rng, self._last_id = rng, 10

    def add_room(self, kind: str, pieces: list[_Piece]) -> None:
        rng = self._rng
        room = self._add(kind, "Rooms")
        self._last_id += rng.randint(10, 55)
        ids = [self._add(own, "Furniture", room) for own, _ in pieces]
        screens = [i for i, (own, _) in zip(ids, pieces, strict=True) if ROLES[own] == "screen"]
        for i, (own, items) in zip(ids, pieces, strict=True):
            chance = _FACES_A_SCREEN.get(own, _FACES_OTHERWISE)
            faced = [screen for screen in screens if screen != i and rng.chance(chance)]
            self._face(i, faced, 1)
            for item in [self._add(own_item, "Props", room) for own_item in items]:
                self._link(item, "INSIDE" if ROLES[own] == "container" else "ON", i)
                self._face(item, faced, _FACES_WITH_PARENT)
        self._last_id += rng.randint(5, 45)

    def _add(self, kind: str, category: str, room: int | None = None) -> int:
        in_a_run = room is None or self.nodes[-1]["class_name"] == kind or self._rng.chance(0.75)
        self._last_id += 1 if in_a_run else self._rng.randint(2, 9)
        role = ROLES.get(kind, "room")
        self.nodes.append(
            {
                "id": self._last_id,
                "category": category,
                "class_name": kind,
                "properties": list(PROPERTIES.get(role, [])),
                "states": ["CLOSED"] if role == "container" else [],
            }
        )
        if room is not None:
            self._link(self._last_id, "INSIDE", room)
        return self._last_id

    def _face(self, start: int, screens: list[int], chance: float) -> None:
        for screen in screens:
            if self._rng.chance(chance):
                self._link(start, "FACING", screen)

    def _link(self, start: int, relation: str, end: int) -> None:
        self.edges.append({"from_id": start, "to_id": end, "relation_type": relation})
