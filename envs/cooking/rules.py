"""The rules of the compiled cooking game, over one array of things.

A world holds the player, then the other things in the order in which TextWorld sorts their names, then the
rooms. Sets of things are 64-bit masks, so walking a set's bits lists commands in sorted order.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from verbgym.envs.text.kernels import IDLE, LOST, PLAYING, WON, Rules, World, find, rule, write

# fmt: off
STATES = ("open", "closed", "raw", "uncut", "sliced", "diced", "chopped", "fried", "roasted", "grilled",
          "burned", "consumed")
DIRECTIONS = ("east", "north", "south", "west")
RELATIONS = (*(f"{direction}_of" for direction in DIRECTIONS), "in", "on", "at", "is")
SYMBOLS = ("", "player", *STATES, *DIRECTIONS, *RELATIONS,
           "with", "into", "from", "meal", "chop", "close", "cook", "dice", "drink",
           "drop", "eat", "examine", "go", "insert", "inventory", "look", "prepare", "put", "slice", "take")
FIRST_STATE, FIRST_DIRECTION, FIRST_BEARING = map(SYMBOLS.index, ["open", "east", "east_of"])
(IN, ON, AT, IS, WITH, INTO, FROM, MEAL, CHOP, CLOSE, COOK, DICE, DRINK,
 DROP, EAT, EXAMINE, GO, INSERT, INVENTORY, LOOK, PREPARE, PUT, SLICE, TAKE) = range(
    SYMBOLS.index("in"), len(SYMBOLS))
OPEN = SYMBOLS.index("open")

# A thing's traits are bits. The first ones are the states that triplets show.
TRAITS = (*STATES, "cooked", "needs_cooking", "edible", "drinkable", "sharp", "fries", "roasts", "grills",
          "portable", "container", "supporter", "room", "door", "kitchen", "ingredient", "first_ingredient",
          "unpaid", "uncookable")
(OPENED, CLOSED, RAW, UNCUT, SLICED, DICED, CHOPPED, FRIED, ROASTED, GRILLED, BURNED, CONSUMED,
 COOKED, NEEDS_COOKING, EDIBLE, DRINKABLE, SHARP, FRIES, ROASTS, GRILLS,
 PORTABLE, CONTAINER, SUPPORTER, ROOM, DOOR, KITCHEN, INGREDIENT, FIRST_INGREDIENT, UNPAID,
 UNCOOKABLE) = (1 << bit for bit in range(len(TRAITS)))
# fmt: on
SHOWN = (1 << len(STATES)) - 1
COOKINGS = FRIED | ROASTED | GRILLED
HEAT = FRIES | ROASTS | GRILLS
HEAT_TO_COOKING = FRIES // FRIED  # dividing a source of heat's bit by this gives its cooking's bit

PLAYER, NOWHERE = 0, -1
MAX_THINGS = 63
"""Besides the rooms. TextWorld's cooking generator has fewer names than this."""
MAX_ROOMS = 64
"""With the things, as many as an int8 `place` can tell apart."""

THING = np.dtype(
    [
        ("traits", np.int32),
        ("name", np.int16),  # a symbol
        ("wants", np.int16),  # the cut and cooking that the recipe asks of it
        ("place", np.int8),
        ("exits", np.int8, 4),  # by direction: the next room, or the door on the way to it
        ("capacity", np.int8),  # the player's: how many things the game lets it carry
        ("slots", np.int8),  # the player's: how many of them TextWorld's command list takes to be in use
    ],
    align=True,
)


@rule
def list_triplets(world: World, rows: np.ndarray) -> int:
    """Write the facts of the world into `rows`, and return their number."""
    n = 0
    for i in range(len(world)):
        thing = world[i]
        name, traits = thing["name"], thing["traits"]
        if name == 0:
            break
        if thing["place"] != NOWHERE:
            holder = world[thing["place"]]
            relation = AT if holder["traits"] & ROOM else ON if holder["traits"] & SUPPORTER else IN
            n = write(rows, n, name, holder["name"], relation)
        states = traits & SHOWN
        while states:
            n = write(rows, n, name, FIRST_STATE + trailing_zeros(states), IS)
            states &= states - 1
        if traits & ROOM:
            for direction in range(4):
                beyond = thing["exits"][direction]
                if beyond != NOWHERE:
                    n = write(rows, n, world[beyond]["name"], name, FIRST_BEARING + direction)
    return n


@rule
def offer(rows: np.ndarray, n: int, verb: int, first: int, preposition: int, second: int) -> int:
    """Write one command into row `n`, and return the number of the next row."""
    row = np.uint64(n)
    rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = verb, first, preposition, second
    return n + 1


@rule
def offer_each(world: World, rows: np.ndarray, n: int, verb: int, things: int) -> int:
    """Write a command for each thing in the bit set `things`, and return the number of the next row."""
    while things:
        n = offer(rows, n, verb, world[trailing_zeros(things)]["name"], 0, 0)
        things &= things - 1
    return n


@rule
def offer_pairs(
    world: World, rows: np.ndarray, n: int, verb: int, firsts: int, preposition: int, seconds: int
) -> int:
    """Write a command for each pair of things from two bit sets, and return the number of the next row."""
    while firsts and seconds:
        first, rest = world[trailing_zeros(firsts)]["name"], seconds
        while rest:
            n = offer(rows, n, verb, first, preposition, world[trailing_zeros(rest)]["name"])
            rest &= rest - 1
        firsts &= firsts - 1
    return n


@rule
def having(world: World, things: int, traits: int) -> int:
    """Return the bit set of those `things` that have any of `traits`."""
    found = 0
    while things:
        i = trailing_zeros(things)
        found |= ((world[i]["traits"] & traits) != 0) << i
        things &= things - 1
    return found


@rule
def placed(world: World, things: int, places: int) -> int:
    """Return the bit set of those `things` that are in or on any of `places`."""
    found = 0
    while things:
        i = trailing_zeros(things)
        found |= (places >> world[i]["place"] & 1) << i
        things &= things - 1
    return found


@rule
def list_actions(world: World, rows: np.ndarray) -> int:
    """Write the available commands into `rows` in TextWorld's order, and return their number."""
    player = world[PLAYER]
    room = world[player["place"]]
    here = held = stored = 0
    first_room = 1
    while not world[first_room]["traits"] & ROOM:
        first_room += 1
    for i in range(1, first_room):
        place = world[i]["place"]
        here |= (place == player["place"]) << i
        held |= (place == PLAYER) << i
        stored |= (PLAYER < place < first_room) << i
    doors = 0
    for beyond in room["exits"]:
        if beyond != NOWHERE and world[beyond]["traits"] & DOOR:
            doors |= 1 << beyond
    supporters, containers = having(world, here, SUPPORTER), having(world, here, OPENED)
    inside = placed(world, stored, supporters | containers)
    uncut, blades = having(world, held, UNCUT), having(world, held, SHARP)
    unburned = having(world, having(world, held, COOKED), EDIBLE)
    cookable = having(world, held, RAW | NEEDS_COOKING) | unburned
    movable = held if player["slots"] > 0 else 0

    n = offer_pairs(world, rows, 0, CHOP, uncut, WITH, blades)
    n = offer_each(world, rows, n, CLOSE, containers | having(world, doors, OPENED))
    n = offer_pairs(world, rows, n, COOK, cookable, WITH, having(world, here, HEAT))
    n = offer_pairs(world, rows, n, DICE, uncut, WITH, blades)
    n = offer_each(world, rows, n, DRINK, having(world, movable, DRINKABLE))
    n = offer_each(world, rows, n, DROP, movable)
    n = offer_each(world, rows, n, EAT, having(world, movable, EDIBLE))
    n = offer_each(world, rows, n, EXAMINE, here | inside)
    for direction in range(4):
        beyond = room["exits"][direction]
        if beyond != NOWHERE and not world[beyond]["traits"] & CLOSED:
            n = offer(rows, n, GO, FIRST_DIRECTION + direction, 0, 0)
    n = offer_pairs(world, rows, n, INSERT, movable, INTO, containers)
    n = offer(rows, n, INVENTORY, 0, 0, 0)
    n = offer(rows, n, LOOK, 0, 0, 0)
    n = offer_each(world, rows, n, OPEN, having(world, here | doors, CLOSED))
    # Listed on the first ingredient alone; `prepare` then refuses it until all are ready.
    if room["traits"] & KITCHEN and having(world, held, FIRST_INGREDIENT):
        n = offer(rows, n, PREPARE, MEAL, 0, 0)
    n = offer_pairs(world, rows, n, PUT, movable, ON, supporters)
    n = offer_pairs(world, rows, n, SLICE, uncut, WITH, blades)
    loose = having(world, here, PORTABLE) | inside if player["slots"] < player["capacity"] else 0
    while loose:
        i = trailing_zeros(loose)
        if inside >> i & 1:
            n = offer(rows, n, TAKE, world[i]["name"], FROM, world[world[i]["place"]]["name"])
        else:
            n = offer(rows, n, TAKE, world[i]["name"], 0, 0)
        loose &= loose - 1
    return n


@rule
def go(world: World, direction: int) -> None:
    """Move the player to the next room in this direction."""
    player = world[PLAYER]
    beyond = world[player["place"]]["exits"][direction]
    player["place"] = world[beyond]["exits"][direction] if world[beyond]["traits"] & DOOR else beyond


@rule
def hands_are_full(world: World) -> bool:
    """Tell whether the player carries as much as it can."""
    carried = 0
    for i in range(len(world)):
        carried += world[i]["place"] == PLAYER and world[i]["name"] != 0
    return carried >= world[PLAYER]["capacity"]


@rule
def take(world: World, i: int) -> int:
    """Take thing `i` unless the hands are full, and return the points gained."""
    if hands_are_full(world):
        return 0
    world[i]["place"] = PLAYER
    world[PLAYER]["slots"] += 1
    gain = 1 if world[i]["traits"] & UNPAID else 0
    world[i]["traits"] &= ~UNPAID
    return gain


@rule
def release(world: World, i: int, place: int) -> None:
    """Move thing `i` from the player's hands to `place`."""
    world[i]["place"] = place
    world[PLAYER]["slots"] -= 1


@rule
def process(food: np.void, lost: int, gained: int) -> tuple[int, int]:
    """Cut or cook. On an ingredient, what the recipe asks for pays and all else loses."""
    food["traits"] = food["traits"] & ~lost | gained
    if food["wants"] & gained:
        return 1, PLAYING
    return 0, LOST if food["traits"] & INGREDIENT else PLAYING


@rule
def cook(food: np.void, heat: np.void) -> tuple[int, int]:
    """Cook the food, or burn it if it is cooked already. Return the points gained and the outcome."""
    if food["traits"] & COOKED:
        gain, outcome = process(food, EDIBLE | COOKINGS, BURNED)
        return gain, LOST if food["name"] == MEAL else outcome
    return process(food, RAW | NEEDS_COOKING, (heat["traits"] & HEAT) // HEAT_TO_COOKING | COOKED | EDIBLE)


@rule
def prepare(world: World) -> int:
    """Make the meal if every ingredient is held and ready, and return the points gained."""
    for i in range(len(world)):
        thing = world[i]
        if thing["traits"] & INGREDIENT and (thing["place"] != PLAYER or thing["wants"] & ~thing["traits"]):
            return 0
    player, slots = world[PLAYER], world[PLAYER]["slots"]
    for i in range(len(world)):
        if world[i]["traits"] & INGREDIENT:
            release(world, i, NOWHERE)
    meal = world[find(world, MEAL)]
    meal["place"] = PLAYER
    meal["traits"] |= 0 if meal["traits"] & UNCOOKABLE else RAW
    player["slots"] = max(player["slots"] + 1, min(slots, 1))
    return 1


@rule
def play(world: World, action: np.ndarray) -> tuple[int, int]:
    """Run one available command, and return the points gained and the outcome."""
    verb = action[0]
    if verb in (EXAMINE, INVENTORY, LOOK):
        return 0, IDLE
    if verb == GO:
        go(world, action[1] - FIRST_DIRECTION)
        return 0, PLAYING
    if verb == PREPARE:
        return prepare(world), PLAYING

    i = find(world, action[1])
    thing = world[i]
    if verb == TAKE:
        return take(world, i), PLAYING
    if verb == COOK:
        return cook(thing, world[find(world, action[3])])
    if verb in (SLICE, DICE, CHOP):
        return process(thing, UNCUT, SLICED if verb == SLICE else DICED if verb == DICE else CHOPPED)
    if verb in (EAT, DRINK):
        release(world, i, NOWHERE)
        gain, outcome = process(thing, EDIBLE, CONSUMED)
        return (1, WON) if thing["name"] == MEAL else (gain, outcome)
    if verb in (OPEN, CLOSE):
        thing["traits"] ^= OPENED | CLOSED
    else:
        release(world, i, world[PLAYER]["place"] if verb == DROP else find(world, action[3]))
    return 0, PLAYING


RULES = Rules(play, list_triplets, list_actions)
