"""An apartment, and how a VirtualHome scene graph is cut down to one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from verbgym.envs.files import blaming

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
_STRUCTURE = {"floor", "floors", "walls", "ceiling", "doors", "windows", "characters"}
"""Categories that are no furniture, though each tile of a floor has SURFACES."""
_PROGRAM_ROOMS = {"dining_room", "home_office"}
"""Rooms that the scenes of VirtualHome's programs have, and Unity's do not."""

Edge = tuple[int, str, int]


@dataclass(frozen=True)
class Scene:
    """A scene is what the tasks use of an apartment. Everything in it is named `class-id`."""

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
        """List the things that have any of these roles."""
        return [name for name, role in self.roles.items() if role in roles]


def from_graph(graph: Any, origin: str, least_items: int = 1) -> Scene:
    """Keep what the task uses of a scene graph, or of the `init_graph` that a program's file holds.

    Roles go by the classes of Unity's apartments. They go by properties where those classes do not give
    `least_items` items and two pieces of furniture, and in the `init_graph` of a program's scene.
    """
    with blaming(origin):
        wrapped = isinstance(graph, dict) and "nodes" not in graph and "init_graph" in graph
        graph = graph["init_graph"] if wrapped else graph
        nodes = _index_nodes(_entries(graph, "nodes", {"id": int, "class_name": str}))
        edges = _list_edges(
            _entries(graph, "edges", {"from_id": int, "relation_type": str, "to_id": int}), nodes
        )
        scene = _tidy(nodes, _roles_by_class(nodes), edges, origin)
        if _shortfall(scene, least_items) or (wrapped and _PROGRAM_ROOMS & set(map(_class, nodes.values()))):
            other = _tidy(nodes, _roles_by_properties(nodes, edges), edges, origin)
            scene = other if other.parents else scene
        if cause := _shortfall(scene, least_items):
            raise ValueError(cause)
    return scene


def _shortfall(scene: Scene, least_items: int) -> str:
    if not scene.parents:
        return "no usable item: no GRABBABLE node is in a container or on a surface"
    if len(scene.having("container", "surface")) < 2:
        return "no usable item: there is no other furniture to carry one to"
    return f"too few usable items: this level needs {least_items}" if len(scene.parents) < least_items else ""


def _entries(graph: Any, part: str, fields: Mapping[str, type]) -> list[dict[str, Any]]:
    if not isinstance(graph, dict) or not isinstance(graph.get(part), list):
        raise ValueError(f'not a scene graph: it has no list of "{part}"')
    for position, entry in enumerate(graph[part]):
        for field, kind in fields.items():
            if not isinstance(entry, dict) or type(entry.get(field)) is not kind:
                wanted = "a whole number" if kind is int else "a string"
                raise ValueError(f'not a scene graph: {part}[{position}] needs {wanted} as its "{field}"')
    return graph[part]


def _index_nodes(entries: Iterable[dict[str, Any]]) -> dict[int, dict[str, Any]]:
    nodes: dict[int, dict[str, Any]] = {}
    for node in entries:
        if (first := nodes.get(node["id"])) is not None:
            raise ValueError(f"id {node['id']} is repeated: {_name(first)} and {_name(node)}")
        nodes[node["id"]] = node
    return nodes


def _list_edges(entries: Iterable[dict[str, Any]], nodes: Mapping[int, Any]) -> list[Edge]:
    edges = sorted(
        {(edge["from_id"], edge["relation_type"].strip().lower(), edge["to_id"]) for edge in entries}
    )
    for start, relation, end in edges:
        if start not in nodes or end not in nodes:
            missing = end if start in nodes else start
            raise ValueError(f"dangling edge {start} {relation.upper()} {end}: no node has id {missing}")
    return edges


def _class(node: Mapping[str, Any]) -> str:
    return "_".join(node["class_name"].lower().split())


def _name(node: Mapping[str, Any]) -> str:
    return f"{_class(node)}-{node['id']}"


def _has(node: Mapping[str, Any], field: str, word: str) -> bool:
    words = node.get(field) or []
    if not isinstance(words, list):
        raise ValueError(f'not a scene graph: the "{field}" of {_name(node)} must be a list')
    return any(str(own).strip().lower() == word for own in words)


def _category(node: Mapping[str, Any]) -> str:
    return str(node.get("category")).strip().lower()


def _roles_by_class(nodes: Mapping[int, dict[str, Any]]) -> dict[int, str]:
    roles = {}
    for i, node in nodes.items():
        role = "room" if _category(node) == "rooms" else ROLES.get(_class(node))
        if role and (role != "item" or _has(node, "properties", "grabbable")):
            roles[i] = role
    return roles


def _roles_by_properties(nodes: Mapping[int, dict[str, Any]], edges: list[Edge]) -> dict[int, str]:
    """What fits both roles is a surface if it is neither open nor closed, or has items only on it."""
    roles = {i: role for i, role in _roles_by_class(nodes).items() if role in ("room", "screen")}
    others = {i: node for i, node in nodes.items() if i not in roles and _category(node) not in _STRUCTURE}
    fits = {
        role: {i for i, node in others.items() if all(_has(node, "properties", one.lower()) for one in needs)}
        for role, needs in PROPERTIES.items()
    }
    holds = {(end, relation) for start, relation, end in edges if start in fits["item"]}
    for i in fits["surface"]:
        has_door = _has(nodes[i], "states", "open") or _has(nodes[i], "states", "closed")
        if not has_door or ((i, "on") in holds and (i, "inside") not in holds):
            fits["container"].discard(i)
    roles |= {i: "screen" for i, node in others.items() if _class(node) == "television"}
    for role in ("surface", "container", "item"):  # the later role wins
        roles |= dict.fromkeys(fits[role], role)
    return roles


def _tidy(
    nodes: Mapping[int, dict[str, Any]], roles: dict[int, str], edges: list[Edge], origin: str
) -> Scene:
    rooms = _find_rooms(roles, edges)
    roles = {i: role for i, role in roles.items() if i in rooms}
    parents = _find_parents(roles, edges)
    rooms |= {item: rooms[parent] for item, parent in parents.items()}
    names = {i: _name(nodes[i]) for i, role in roles.items() if role != "item" or i in parents}
    for name, count in Counter(names.values()).items():
        if count > 1 or not name.isprintable():
            raise ValueError(f"the name {name!r:.80} is repeated or cannot be printed")
    facing = [(a, b) for a, relation, b in edges if relation == "facing" and a in names and b in names]
    if (size := len(names) + len(facing)) > MAX_SIZE:
        raise ValueError(f"too large: {size:,} kept nodes and facing edges; the limit is {MAX_SIZE:,}")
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
        raise ValueError('no rooms: no node has the category "Rooms"')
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
    return parents
