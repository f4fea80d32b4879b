"""An apartment, and how a VirtualHome scene graph is cut down to one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from verbgym.envs.errors import InputError

CHARACTER = "character"
# fmt: off
CLASSES = {
    "container": ("bathroomcabinet", "cabinet", "dishwasher", "fridge", "kitchencabinet", "microwave",
                  "stove"),
    "surface": ("bathroomcounter", "bookshelf", "coffeetable", "desk", "kitchencounter", "kitchentable",
                "nightstand", "sofa"),
    "item": ("apple", "book", "coffeepot", "cupcake", "cutleryfork", "cutleryknife", "dishbowl", "juice",
             "mug", "pancake", "plate", "poundcake", "pudding", "remotecontrol", "waterglass", "whippedcream",
             "wine", "wineglass"),
    "screen": ("computer", "tv"),
}
# fmt: on
ROLES = {kind: role for role, kinds in CLASSES.items() for kind in kinds}
PROPERTIES = {"container": ["CAN_OPEN", "CONTAINERS"], "surface": ["SURFACES"], "item": ["GRABBABLE"]}
"""What VirtualHome needs to know of each role."""
MAX_SIZE = 20_000
"""Kept nodes plus `facing` edges in one scene: about a hundred real apartments' worth."""

Edge = tuple[int, str, int]


@dataclass(frozen=True)
class Scene:
    """Everything is named `class-id`."""

    origin: str
    """What an error calls the scene."""
    roles: Mapping[str, str]
    """`room` or a key of CLASSES for each name, in the order of the names."""
    rooms: Mapping[str, str]
    """The room of all but the rooms."""
    parents: Mapping[str, str]
    """The container or surface of each item."""
    opened: frozenset[str]
    facing: tuple[tuple[str, str], ...]

    def having(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]


def from_graph(graph: Any, origin: str) -> Scene:
    """Keep what the task uses of a graph as Unity's `environment_graph()` gives it."""
    try:
        nodes = _index_nodes(_entries(graph, "nodes", {"id": int, "class_name": str}))
        edges = _list_edges(
            _entries(graph, "edges", {"from_id": int, "relation_type": str, "to_id": int}), nodes
        )
        return _tidy(nodes, edges, origin)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _entries(graph: Any, part: str, fields: Mapping[str, type]) -> list[dict[str, Any]]:
    if not isinstance(graph, dict) or not isinstance(graph.get(part), list):
        raise InputError(f'not a scene graph: it has no list of "{part}"')
    for position, entry in enumerate(graph[part]):
        for field, kind in fields.items():
            if not isinstance(entry, dict) or type(entry.get(field)) is not kind:
                wanted = "a whole number" if kind is int else "a string"
                raise InputError(f'not a scene graph: {part}[{position}] needs {wanted} as its "{field}"')
    return graph[part]


def _index_nodes(entries: Iterable[dict[str, Any]]) -> dict[int, dict[str, Any]]:
    nodes: dict[int, dict[str, Any]] = {}
    for node in entries:
        if (first := nodes.get(node["id"])) is not None:
            raise InputError(f"id {node['id']} is repeated: {_name(first)} and {_name(node)}")
        nodes[node["id"]] = node
    return nodes


def _list_edges(entries: Iterable[dict[str, Any]], nodes: Mapping[int, Any]) -> list[Edge]:
    edges = sorted(
        {(edge["from_id"], edge["relation_type"].strip().lower(), edge["to_id"]) for edge in entries}
    )
    for start, relation, end in edges:
        if start not in nodes or end not in nodes:
            missing = end if start in nodes else start
            raise InputError(f"dangling edge {start} {relation.upper()} {end}: no node has id {missing}")
    return edges


def _class(node: Mapping[str, Any]) -> str:
    return "_".join(node["class_name"].lower().split())


def _name(node: Mapping[str, Any]) -> str:
    return f"{_class(node)}-{node['id']}"


def _has(node: Mapping[str, Any], field: str, word: str) -> bool:
    words = node.get(field) or []
    if not isinstance(words, list):
        raise InputError(f'not a scene graph: the "{field}" of {_name(node)} must be a list')
    return any(str(own).strip().lower() == word for own in words)


def _role(node: Mapping[str, Any]) -> str | None:
    if str(node.get("category")).strip().lower() == "rooms":
        return "room"
    role = ROLES.get(_class(node))
    return None if role == "item" and not _has(node, "properties", "grabbable") else role


def _tidy(nodes: Mapping[int, dict[str, Any]], edges: list[Edge], origin: str) -> Scene:
    roles = {i: role for i, node in nodes.items() if (role := _role(node))}
    rooms = _find_rooms(roles, edges)
    roles = {i: role for i, role in roles.items() if i in rooms}
    parents = _find_parents(roles, edges)
    rooms |= {item: rooms[parent] for item, parent in parents.items()}
    names = {i: _name(nodes[i]) for i, role in roles.items() if role != "item" or i in parents}
    for name, count in Counter(names.values()).items():
        if count > 1 or not name.isprintable():
            raise InputError(f"the name {name!r:.80} is repeated or cannot be printed")
    facing = [(a, b) for a, relation, b in edges if relation == "facing" and a in names and b in names]
    if (size := len(names) + len(facing)) > MAX_SIZE:
        raise InputError(f"too large: {size:,} kept nodes and facing edges; the limit is {MAX_SIZE:,}")
    return Scene(
        origin=origin,
        roles=dict(sorted((name, roles[i]) for i, name in names.items())),
        rooms={name: names[rooms[i]] for i, name in names.items() if roles[i] != "room"},
        parents={names[item]: names[parent] for item, parent in parents.items()},
        opened=frozenset(
            name for i, name in names.items() if roles[i] == "container" and _has(nodes[i], "states", "open")
        ),
        facing=tuple(sorted((names[a], names[b]) for a, b in facing)),
    )


def _find_rooms(roles: Mapping[int, str], edges: list[Edge]) -> dict[int, int]:
    """The room that is fewest edges above each node: some graphs link a node only to what holds it."""
    frontier = sorted(i for i, role in roles.items() if role == "room")
    if not frontier:
        raise InputError('no rooms: no node has the category "Rooms"')
    contents = defaultdict(list)
    for start, relation, end in edges:
        if relation in ("inside", "on"):
            contents[end].append(start)
    rooms = {room: room for room in frontier}
    for holder in frontier:
        for i in contents[holder]:
            if i not in rooms:
                rooms[i] = rooms[holder]
                frontier.append(i)
    return rooms


def _find_parents(roles: Mapping[int, str], edges: list[Edge]) -> dict[int, int]:
    """A container that has the item inside, or else a surface. Unity puts books `inside` a bookshelf."""
    parents: dict[int, int] = {}
    for role, relations in [("container", ["inside"]), ("surface", ["inside", "on"])]:
        for end, start in sorted((end, start) for start, relation, end in edges if relation in relations):
            if roles.get(start) == "item" and roles.get(end) == role:
                parents.setdefault(start, end)
    if not parents:
        raise InputError("no usable item: no GRABBABLE node of a known class is in or on known furniture")
    return parents
