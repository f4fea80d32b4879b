"""The rules of VirtualHome's graph executor, for a scene in which each item has one parent.

A world holds the character, then the other things in the order of their names, then the `facing` edges.

The executor lets the character use whatever is one or two `close` edges away. Each walk leaves it close to
one piece of furniture at most, and to no item but those there and in its hands; nothing else brings other
furniture close. So the character's `place` is that piece, and it can use only that and the items there.
"""

import numpy as np

from verbgym.envs.text.kernels import LOST, PLAYING, WON, Rules, World, find, rule, write

# fmt: off
RELATIONS = ("inside", "on", "facing", "close", "holds", "is")
SYMBOLS = ("", "character", *RELATIONS, "open", "closed", "grab", "putback", "putin", "walktowards")
INSIDE, ON, FACING, CLOSE, HOLDS, IS, OPEN, CLOSED, GRAB, PUTBACK, PUTIN, WALK = range(2, len(SYMBOLS))

# A thing's traits are bits. NEAR is a `close` edge with the character; CARRIED is an item that was walked
# with, which cost it its `facing` edges; the next three are the parts of a goal's reward that were paid.
# In a sorting task, the character is a SORTER, and an item that has had its one try is STUCK.
TRAITS = ("room", "container", "surface", "item", "screen", "gaze", "shut", "near", "carried",
          "reached", "grabbed", "placed", "sorter", "floor", "stuck")
(ROOM, CONTAINER, SURFACE, ITEM, SCREEN, GAZE, SHUT, NEAR, CARRIED, REACHED, GRABBED, PLACED,
 SORTER, FLOOR, STUCK) = (1 << bit for bit in range(len(TRAITS)))
# fmt: on
WALKABLE = ROOM | CONTAINER | SURFACE | ITEM

REACH_POINTS, GRAB_POINTS, PLACE_POINTS = 2, 3, 5
HANDS = 2
CHARACTER, NOWHERE = 0, -1

THING = np.dtype(
    [
        ("traits", np.int16),
        ("name", np.int16),  # a symbol; 0 on a `facing` edge
        ("room", np.int16),  # a symbol
        ("place", np.int16),  # an item's parent or CHARACTER; the character's furniture; an edge's start
        ("target", np.int16),  # where a goal wants this item; an edge's end
        ("held", np.int16),  # the character's: how many items
    ]
)


@rule
def write_close(rows: np.ndarray, n: int, first: int, second: int) -> int:
    """Write that two things are close, in both directions, and return the number of the next row."""
    return write(rows, write(rows, n, first, second, CLOSE), second, first, CLOSE)


@rule
def list_triplets(world: World, rows: np.ndarray) -> int:
    """Write the facts of the world into `rows`, and return their number."""
    character = world[CHARACTER]["name"]
    n = 0
    for i in range(len(world)):
        thing = world[i]
        name, traits = thing["name"], thing["traits"]
        if traits & GAZE:
            start, end = world[thing["place"]], world[thing["target"]]
            if not (start["traits"] | end["traits"]) & CARRIED:
                n = write(rows, n, start["name"], end["name"], FACING)
        elif name == 0:
            break
        elif not traits & ROOM:
            n = write(rows, n, name, thing["room"], INSIDE)
            if traits & NEAR:
                n = write_close(rows, n, name, character)
            if traits & CONTAINER:
                n = write(rows, n, name, CLOSED if traits & SHUT else OPEN, IS)
            elif thing["place"] == CHARACTER:
                n = write(rows, n, character, name, HOLDS)
            elif traits & ITEM:
                parent = world[thing["place"]]
                n = write_close(rows, n, name, parent["name"])
                n = write(rows, n, name, parent["name"], INSIDE if parent["traits"] & CONTAINER else ON)
    return n


@rule
def offer_items(world: World, rows: np.ndarray, n: int, verb: int, place: int, furniture: int) -> int:
    """Write a command for each item at `place`, and return the number of the next row."""
    for i in range(len(world)):
        if world[i]["place"] == place and world[i]["traits"] & ITEM:
            n = write(rows, n, verb, world[i]["name"], furniture)
    return n


@rule
def list_actions(world: World, rows: np.ndarray) -> int:
    """Write the available commands into `rows` in sorted order, and return their number."""
    place, held = world[CHARACTER]["place"], world[CHARACTER]["held"]
    n = 0
    if place != NOWHERE:
        name, traits = world[place]["name"], world[place]["traits"]
        if world[CHARACTER]["traits"] & SORTER:  # it carries one item at a time, from the floor to a target
            if traits & FLOOR and not held:
                n = offer_items(world, rows, n, GRAB, place, 0)
            elif held and not traits & FLOOR:
                n = offer_items(world, rows, n, PUTIN if traits & CONTAINER else PUTBACK, CHARACTER, name)
        elif not traits & SHUT:
            if traits & CONTAINER:
                n = write(rows, n, CLOSE, name, 0)
            if held < HANDS:
                n = offer_items(world, rows, n, GRAB, place, 0)
            if held:
                n = offer_items(world, rows, n, PUTIN if traits & CONTAINER else PUTBACK, CHARACTER, name)
        elif held < HANDS:
            n = write(rows, n, OPEN, name, 0)
    for i in range(len(world)):
        own = world[i]["traits"]
        if own & WALKABLE and not own & STUCK and world[i]["place"] != CHARACTER:
            n = write(rows, n, WALK, world[i]["name"], 0)
    return n


@rule
def walk(world: World, to: int) -> None:
    """Move the character and what it holds to a room, a piece of furniture or an item."""
    traits, room = world[to]["traits"], world[to]["room"]
    place = NOWHERE if traits & ROOM else world[to]["place"] if traits & ITEM else to
    for i in range(len(world)):
        thing = world[i]
        thing["traits"] &= ~NEAR
        if thing["traits"] & ITEM:
            if thing["place"] == CHARACTER:
                thing["traits"] |= NEAR | CARRIED
                thing["room"] = room
            elif traits & CONTAINER and thing["place"] == to:
                thing["traits"] |= NEAR
    if place != NOWHERE:
        world[to]["traits"] |= NEAR
        world[place]["traits"] |= NEAR
    world[CHARACTER]["room"], world[CHARACTER]["place"] = room, place


@rule
def pay_once(item: np.void, part: int, points: int, earned: bool) -> int:
    """Return `points` if this part of the item's goal is earned for the first time, and else 0."""
    if not earned or item["traits"] & part:
        return 0
    item["traits"] |= part
    return points


@rule
def judge(world: World) -> tuple[int, int]:
    """Return the points that the goals have newly earned, and whether the task is won."""
    gain, outcome = 0, WON
    for i in range(len(world)):
        item = world[i]
        if item["traits"] & ITEM and item["target"] != NOWHERE:
            gain += pay_once(item, REACHED, REACH_POINTS, item["traits"] & NEAR != 0)
            gain += pay_once(item, GRABBED, GRAB_POINTS, item["place"] == CHARACTER)
            gain += pay_once(item, PLACED, PLACE_POINTS, item["place"] == item["target"])
            if item["place"] != item["target"]:
                outcome = PLAYING
    return gain, outcome


@rule
def judge_try(world: World, item: np.void) -> tuple[int, int]:
    """Fix an item where it was put. The last one ends the task, which is won if all are right."""
    item["traits"] |= STUCK
    gain, outcome = int(item["place"] == item["target"]), WON
    for i in range(len(world)):
        if world[i]["traits"] & (ITEM | STUCK) == ITEM:
            return gain, PLAYING
        if world[i]["traits"] & ITEM and world[i]["place"] != world[i]["target"]:
            outcome = LOST
    return gain, outcome


@rule
def play(world: World, action: np.ndarray) -> tuple[int, int]:
    """Run one available command, and return the points gained and the outcome."""
    verb, i = action[0], find(world, action[1])
    character, thing = world[CHARACTER], world[i]
    if verb == WALK:
        walk(world, i)
    elif verb == GRAB:
        thing["place"] = CHARACTER
        thing["traits"] |= NEAR
        character["held"] += 1
    elif verb in (PUTIN, PUTBACK):
        thing["place"] = character["place"]
        character["held"] -= 1
    else:
        thing["traits"] ^= SHUT
    if character["traits"] & SORTER:
        return judge_try(world, thing) if verb in (PUTIN, PUTBACK) else (0, PLAYING)
    return judge(world)


RULES = Rules(play, list_triplets, list_actions)
