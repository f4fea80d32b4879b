"""Triplets as rooms on a grid, and as things nested in one another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from math import ceil, sqrt

from verbgym.envs.text.domain import Relations, Triplet
from verbgym.envs.text.sight import UNEXPLORED
from verbgym.envs.text.vocabulary import STATE_RELATION

Cell = tuple[int, int]  # column, row


class FloorPlan:
    """A floor plan reads a graph as rooms and their contents, by the `relations` of its domain."""

    def __init__(self, triplets: Sequence[Triplet], agent: str, relations: Relations) -> None:
        self.agent, self.relations = agent, relations
        self.states: dict[str, list[str]] = defaultdict(list)
        self.exits: dict[str, dict[str, str]] = defaultdict(dict)
        """By room and bearing, the room or the door that lies there."""
        self.unexplored: dict[str, list[str]] = defaultdict(list)
        """By room, the bearings that lead to no room in the graph."""
        self.ties: dict[str, list[str]] = defaultdict(list)
        """By relation, what else the agent is tied to, such as the things that it is close to."""
        holders: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for subject, target, relation in triplets:
            if relation == STATE_RELATION:
                self.states[subject].append(target)
            elif subject == UNEXPLORED and relation in relations.bearings:
                self.unexplored[target].append(relation)
            elif relation in relations.bearings:
                self.exits[target][relation] = subject
            elif relation in relations.within:
                holders[subject].append((target, relation))
            elif relation == relations.holds:
                holders[target].append((subject, relation))
            elif subject == agent:
                self.ties[relation].append(target)

        outermost = {holder for own in holders.values() for holder, _ in own} - holders.keys()
        self.rooms = sorted(outermost | self.exits.keys())
        self.contents: dict[str, list[tuple[str, str]]] = defaultdict(list)
        """By holder, its things and their relation to it. A thing is listed under its innermost holder."""
        self.holders: dict[str, str] = {}
        """By thing, its innermost holder."""
        for thing, own in sorted(holders.items()):
            holder, relation = min(own, key=lambda pair: pair[0] in outermost)
            self.contents[holder].append((thing, relation))
            self.holders[thing] = holder

    def things(self, holder: str) -> list[str]:
        """List what lies directly in or on `holder`, without the agent."""
        return [thing for thing, _ in self.contents[holder] if thing != self.agent]

    def ways(self, room: str) -> Iterator[tuple[str, str, str | None]]:
        """Give the bearing of each neighbouring room, that room, and any door between them."""
        for bearing, beyond in self.exits[room].items():
            if beyond in self.rooms:
                yield bearing, beyond, None
            else:
                sides = (other for other in self.rooms if beyond in self.exits[other].values())
                yield from ((bearing, other, beyond) for other in sides if other != room)

    def signposts(self, room: str) -> Iterator[tuple[str, str | None, bool]]:
        """Give each exit's direction, the room or door that lies there, and whether it is unexplored."""
        for bearing in dict.fromkeys([*self.exits[room], *self.unexplored[room]]):
            yield bearing.removesuffix("_of"), self.exits[room].get(bearing), bearing in self.unexplored[room]

    def cells(self) -> dict[str, Cell]:
        """Place the rooms on a grid as their bearings say. Without bearings they fill a square."""
        cells: dict[str, Cell] = {}
        side = ceil(sqrt(len(self.rooms)))

        def place(room: str, column: int, row: int) -> None:
            cells[room] = next((x, row) for x in count(column) if (x, row) not in cells.values())
            for bearing, neighbour, _ in self.ways(room):
                if neighbour not in cells:
                    east, south = self.relations.bearings[bearing]
                    place(neighbour, cells[room][0] + east, row + south)

        for i, room in enumerate(self.rooms):
            if room not in cells:
                place(room, i % side, i // side)
        return cells
