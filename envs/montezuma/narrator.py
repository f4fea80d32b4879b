"""Describes a stretch of Montezuma's Revenge from its RAM, with model-written templates."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from verbgym.envs.montezuma.console import POSE, ROOM, THING, THING_X, X, Y

ON_LADDER, ON_ROPE, IN_THE_AIR = (62, 82), (123, 144), 165  # values of RAM[POSE]
MIDDLE = 77  # x of the ladders between rooms
PRIZES = {1: ["orb", "jewel", "coin", "gem"], 2: ["sword"], 3: ["amulet"], 4: ["key"], 6: ["torch"]}
ENEMIES = {
    5: ["skull", "skulls", "bouncing skulls"],
    8: ["snake", "snakes"],
    10: ["spider", "creature", "crab"],
}

PHRASES = {
    "wait": ["wait", "stand still", "wait for a moment", "pause", "stay where you are"],
    "wait for": ["wait for the {thing} to pass", "let the {thing} go by", "wait for the {thing}"],
    "walk": [
        *("walk {way}", "go {way}", "run {way}", "move {way}", "head {way}", "walk to the {way}"),
        *("go all the way {way}", "cross the room to the {way}", "head for the {way} side of the room"),
        *("move towards the {way}", "turn {way} and walk", "keep going {way}wards", "go {compass}", "{way}"),
        *("walk along the floor to the {way} side", "reach the far {way}", "step a little to the {way}"),
        *("run {way} across the floor", "go {way} through the room", "move {way} over the platform"),
    ],
    "walk to ladder": ["walk {way} to the ladder", "go {way} to the middle", "head {way}", "go {way}"],
    "walk past": ["walk {way} past the {thing}", "go {way}, avoiding the {thing}", "dodge the {thing}"],
    "climb": [
        *("climb {way} the {thing}", "go {way} the {thing}", "go {way}", "climb {way}"),
        *("move {way} the {thing}", "take the {thing} to the {end}", "go all the way {way}"),
        *("{scend} the {thing}", "{scend}", "step {way} the {thing}", "go to the {end} of the {thing}"),
        *("use the {thing} to get {way}", "climb {way}wards", "{way} the {thing}", "come {way} to the {end}"),
    ],
    "jump": ["jump", "jump up", "hop", "jump in place", "jump once", "make a jump", "leap"],
    "leap": ["jump {way}", "hop to the {way}", "leap {way}", "go {way} and jump", "jump to the {way}"],
    "leap over": ["jump {way} over the {thing}", "go {way}, jumping over the {thing}", "hop the {thing}"],
    "leap onto": ["jump {way} onto the rope", "leap {way} to the rope", "jump across the gap to the rope"],
    "collect": [
        *("jump to collect the {thing}", "grab the {thing}", "jump for the {thing}", "get the {thing}"),
        *("pick up the {thing}", "take the {thing}", "jump and fetch the item"),
    ],
}  # fmt: skip
LINKS = [" and ", ", then ", ", ", " and then ", ". After that, ", " before you "]
_WORDS_FOR = {
    "up": {"end": "top", "scend": "ascend"},
    "down": {"end": "bottom", "scend": "descend"},
    "left": {"compass": "west"},
    "right": {"compass": "east"},
}

Event = tuple[str, str, tuple[str, ...]]
"""A key of `PHRASES`, a direction, and the names of the thing involved."""


def find_event(rams: Sequence[bytes]) -> Event:
    """Say what happened over the frames of one move."""
    first, last = rams[0], rams[-1]
    # A step of many pixels is the wrap into another room.
    across, up = (sum(d for a, b in pairwise(rams) if abs(d := b[i] - a[i]) < 10) for i in (X, Y))
    way, enemy = "right" if across > 0 else "left", tuple(ENEMIES.get(first[THING], ()))
    passed = enemy and (first[X] < first[THING_X]) != (last[X] < last[THING_X])
    if first[THING] in PRIZES and last[THING] == 0 and first[ROOM] == last[ROOM]:
        return "collect", "", tuple(PRIZES[first[THING]])
    if any(ram[POSE] == IN_THE_AIR for ram in rams):
        if abs(across) < 4:
            return "jump", "", ()
        return ("leap onto" if last[POSE] in ON_ROPE else "leap over" if passed else "leap"), way, enemy
    if abs(up) > abs(across):
        return (
            "climb",
            "up" if up > 0 else "down",
            ("rope" if any(r[POSE] in ON_ROPE for r in rams) else "ladder",),
        )
    if across:
        return ("walk to ladder" if last[X] == MIDDLE else "walk past" if passed else "walk"), way, enemy
    return ("wait for" if enemy else "wait"), "", enemy


def narrate(events: Sequence[Event], rng: np.random.Generator) -> str:
    """Put the events of a clip into one sentence, with a random choice of words."""

    def pick(options: Sequence[str]) -> str:
        return options[int(rng.integers(len(options)))] if options else ""

    # People often leave a pause out.
    told = [event for event in events if not event[0].startswith("wait") or rng.random() < 0.5] or events
    first, *rest = (
        pick(PHRASES[name]).format(way=way, thing=pick(things), **_WORDS_FOR.get(way, {}))
        for (name, way, things), _ in groupby(told)
    )
    return first + "".join(pick(LINKS) + phrase for phrase in rest)
