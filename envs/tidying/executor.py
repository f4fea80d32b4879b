"""Plays a rearrangement on the graph executor of the `virtualhome` package. None of our rules run here."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from verbgym.envs.errors import MissingExtraError
from verbgym.envs.text.domain import Player, Triplet
from verbgym.envs.text.kernels import LOST, PLAYING, WON
from verbgym.envs.tidying.goals import Rearrangement
from verbgym.envs.tidying.rules import GRAB_POINTS, PLACE_POINTS, REACH_POINTS
from verbgym.envs.tidying.scene import CHARACTER, PROPERTIES

_PACKAGE = "verbgym_evolving_graph"
_RANKS = {"room": 0, CHARACTER: 1, "state": 2, "screen": 3, "container": 3, "surface": 3, "item": 4}


def load_executor() -> Callable[[Rearrangement], Player]:
    """Import the executor's folder by its path.

    No `__init__` may run: the package's fails, and the folder's seeds the global `random`.
    """
    installed = find_spec("virtualhome")
    if installed is None or installed.origin is None:
        raise MissingExtraError("virtualhome is not installed; run: pip install --no-deps virtualhome==2.3.0")
    spec = ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [str(Path(installed.origin).parent / "simulation" / "evolving_graph")]
    sys.modules.setdefault(_PACKAGE, module_from_spec(spec))
    return partial(_start, import_module(f"{_PACKAGE}.execution"))


def _start(upstream: Any, rearrangement: Rearrangement) -> Player:
    return (SortingPlayer if rearrangement.rule else ExecutorPlayer)(upstream, rearrangement)


class ExecutorPlayer:
    """This player runs one episode on VirtualHome's graph executor."""

    prose = ""

    def __init__(self, upstream: Any, rearrangement: Rearrangement) -> None:
        self._upstream, self._rearrangement = upstream, rearrangement
        self._roles = {CHARACTER: CHARACTER, **rearrangement.scene.roles}
        self._names = list(self._roles)
        self._ids = {name: i for i, name in enumerate(self._names)}
        graph = upstream.EnvironmentGraph(self._graph())
        self._state = upstream.EnvironmentState(graph, {}, instance_selection=True)
        self._executor = upstream.ScriptExecutor(graph, {})
        self._scripts: dict[tuple[str, ...], Any] = {}
        self._paid: set[tuple[str, int]] = set()
        self._triplets = self._read_triplets()

    def _graph(self) -> dict[str, Any]:
        scene = self._rearrangement.scene
        nodes = [
            {
                "id": self._ids[name],
                "class_name": name.rsplit("-", 1)[0],
                "category": "Rooms" if role == "room" else None,
                "properties": PROPERTIES.get(role, []),
                "states": ["OPEN" if name in scene.opened else "CLOSED"] if role == "container" else [],
            }
            for name, role in self._roles.items()
        ]
        edges = [(name, "INSIDE", room) for name, room in scene.rooms.items()]
        edges += [
            (CHARACTER, "INSIDE", self._rearrangement.start_room),
            *((a, "FACING", b) for a, b in scene.facing),
        ]
        for item, parent in scene.parents.items():
            relation = "INSIDE" if self._roles[parent] == "container" else "ON"
            edges += [(item, relation, parent), (item, "CLOSE", parent), (parent, "CLOSE", item)]
        ids = self._ids
        return {
            "nodes": nodes,
            "edges": [{"from_id": ids[a], "relation_type": kind, "to_id": ids[b]} for a, kind, b in edges],
        }

    def _script(self, command: tuple[str, ...]) -> Any:
        if command not in self._scripts:
            upstream, (verb, *names) = self._upstream, command
            action = upstream.Action["WALK" if verb == "walktowards" else verb.upper()]
            objects = [upstream.ScriptObject(name, self._ids[name]) for name in names]
            self._scripts[command] = upstream.Script([upstream.ScriptLine(action, objects, 0)])
        return self._scripts[command]

    def _parse(self, command: str) -> tuple[str, ...]:
        """A name may have spaces, so the words after the verb are cut where both parts are names."""
        verb, *words = command.split(" ")
        if verb not in ("putin", "putback"):
            return verb, " ".join(words)
        cuts = ((" ".join(words[:at]), " ".join(words[at:])) for at in range(1, len(words)))
        return verb, *next(pair for pair in cuts if self._ids.keys() >= {*pair})

    def execute(self, command: str) -> None:
        """Apply a command to the executor's graph, without scoring it."""
        script = self._script(self._parse(command))
        # The first walk leaves held items in the room that the character came from.
        for _ in range(2 if command.startswith("walktowards") else 1):
            _, self._state = self._executor.execute_one_step(script, self._state, in_place=True)
        self._upstream.TimeMeasurement.reset_all()  # it keeps a record of each change of an edge

    def play(self, command: str) -> tuple[int, int]:
        self.execute(command)
        self._triplets = self._read_triplets()
        return self._judge(set(self._triplets))

    def _judge(self, facts: set[Triplet]) -> tuple[int, int]:
        goals = self._rearrangement.goals
        placed = [item for item, target in goals if {(item, target, "inside"), (item, target, "on")} & facts]
        earned = {(item, PLACE_POINTS) for item in placed}
        for relation, points in [("close", REACH_POINTS), ("holds", GRAB_POINTS)]:
            earned |= {(item, points) for item, _ in goals if (CHARACTER, item, relation) in facts}
        gain = sum(points for _, points in earned - self._paid)
        self._paid |= earned
        return gain, WON if len(placed) == len(goals) else PLAYING

    def _read_triplets(self) -> list[Triplet]:
        graph, names = self._state.to_dict(), self._names
        triplets = [
            (names[edge["from_id"]], names[edge["to_id"]], edge["relation_type"].lower().split("_")[0])
            for edge in graph["edges"]
        ]
        triplets += [
            (names[node["id"]], own.lower(), "is") for node in graph["nodes"] for own in node["states"]
        ]
        return sorted(triplets, key=self._position)

    def _position(self, triplet: Triplet) -> tuple[Any, ...]:
        """The fast engine's order: each triplet with the item or else the furniture in it, `facing` last."""
        a, b, relation = triplet
        if relation == "facing":
            return len(self._ids), a, b
        rank_a, rank_b = (_RANKS[self._roles.get(name, "state")] for name in (a, b))
        owner, other_rank = (a, rank_b) if rank_a > rank_b else (b, rank_a)
        return self._ids[owner], other_rank, relation, a != owner

    def triplets(self) -> list[Triplet]:
        return self._triplets

    def _candidates(self) -> Iterator[tuple[str, ...]]:
        """The commands of the task's grammar. The executor would also put anything on anything."""
        held = [item for _, item, relation in self._triplets if relation == "holds"]
        for name, role in self._rearrangement.scene.roles.items():
            if role != "screen" and name not in held:
                yield "walktowards", name
            if role == "item":
                yield "grab", name
            elif role == "container":
                yield from [("open", name), ("close", name), *(("putin", item, name) for item in held)]
            elif role == "surface":
                yield from (("putback", item, name) for item in held)

    def actions(self) -> list[tuple[str, ...]]:
        allows = partial(self._executor.check_one_step, state=self._state)
        actions = sorted(command for command in self._candidates() if allows(self._script(command)))
        self._executor.info.messages.clear()  # one for each refusal
        return actions

    def close(self) -> None:
        """There is nothing to release."""


class SortingPlayer(ExecutorPlayer):
    """The executor moves the items. Of what it allows, a sorter may carry one at a time from the floor."""

    def _tried(self) -> dict[str, str]:
        """The items that have been put somewhere, each with its place."""
        floor = self._rearrangement.scene.parents
        places = ((a, b) for a, b, relation in self._triplets if relation in ("inside", "on") and a in floor)
        return {
            item: place for item, place in places if self._roles[place] != "room" and place != floor[item]
        }

    def _judge(self, facts: set[Triplet]) -> tuple[int, int]:
        goals, tried = self._rearrangement.goals, self._tried()
        earned = {(item, 1) for item, target in goals if tried.get(item) == target}
        gain, self._paid = len(earned - self._paid), earned
        return gain, PLAYING if len(tried) < len(goals) else WON if len(earned) == len(goals) else LOST

    def _candidates(self) -> Iterator[tuple[str, ...]]:
        tried, floors = self._tried(), set(self._rearrangement.scene.parents.values())
        barred = {"open", "close", *("grab" for *_, relation in self._triplets if relation == "holds")}
        for verb, name, *place in super()._candidates():
            if verb not in barred and name not in tried and floors.isdisjoint(place):
                yield verb, name, *place
