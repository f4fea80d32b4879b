"""The tasks. Starts and goal positions follow prasoongoyal/rl-learn; the descriptions are model-written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from verbgym.envs.montezuma.console import KEY, ROOM, THING, X, Y

TOLERANCE = 5  # pixels, on each axis


@dataclass(frozen=True)
class Task:
    """A task has a start, a goal, anything that must be collected, and its descriptions."""

    start: str
    """A name in `STARTS`."""
    goal: tuple[int, int, int]
    """Room, x and y."""
    needs: Literal["orb", "key"] | None
    descriptions: tuple[str, str, str]

    def is_won(self, rams: Sequence[bytes]) -> bool:
        """Tell whether a step reached the goal, from the RAM before it and after each of its frames."""
        (room, x, y), ram = self.goal, rams[-1]
        return (
            abs(ram[X] - x) <= TOLERANCE
            and abs(ram[Y] - y) <= TOLERANCE
            # On entering a room, the position is still the one in the last room for a frame.
            and all(frame[ROOM] == room for frame in rams)
            and (self.needs != "orb" or ram[THING] == 0)
            and (self.needs != "key" or ram[KEY] != 0)
        )


# fmt: off
TASKS = {
    1: Task("gates, right", (0, 27, 235), "orb", (
        "walk left past the laser gates and jump to collect the orb",
        "go all the way left, waiting for the beams to vanish, and grab the jewel",
        "cross the room to the left and jump for the coin",
    )),
    2: Task("gates, right", (0, 77, 138), None, (
        "walk left through the laser gates and climb down the ladder",
        "wait for the beams to vanish, go left to the middle and go down",
        "head left to the ladder and take it to the bottom",
    )),
    3: Task("gates, left", (0, 77, 138), "orb", (
        "jump to collect the orb, then walk right and climb down the ladder",
        "grab the jewel above you, go right past the beams and go down",
        "jump for the coin, head right to the ladder and take it to the bottom",
    )),
    4: Task("spider", (4, 77, 137), None, (
        "climb down the ladder while avoiding the spider",
        "wait for the spider to pass, then go all the way down",
        "take the ladder to the bottom of the room",
    )),
    5: Task("spider", (4, 21, 235), None, (
        "climb down the ladder and walk left, jumping over the spider",
        "step off the ladder and go left without touching the spider",
        "go down to the floor and head for the left side of the room",
    )),
    6: Task("skulls", (3, 77, 137), None, (
        "walk left under the skulls and climb down the ladder",
        "go left, dodge the bouncing skulls and go down",
        "head left to the ladder and take it to the bottom",
    )),
    7: Task("bridge, ladder", (10, 13, 235), "orb", (
        "climb down the ladder, walk left over the bridge and jump to collect the orb",
        "wait for the floor to appear, go down, run left and grab the jewel",
        "step off the ladder, head left and jump for the coin",
    )),
    8: Task("bridge, ladder", (10, 138, 235), None, (
        "climb down the ladder and walk right over the bridge",
        "wait for the floor to appear, go down and run right",
        "step off the ladder and head for the right side of the room",
    )),
    9: Task("bridge, left", (10, 138, 235), None, (
        "walk right across the bridge",
        "wait for the floor to appear, then run all the way right",
        "cross the room from the left side to the right",
    )),
    10: Task("snakes", (9, 8, 235), None, (
        "climb down the ladder and walk left, jumping over the snakes",
        "go down, then go left and hop over both snakes",
        "step off the ladder and jump past the snakes to the left side of the room",
    )),
    11: Task("rope, right", (8, 77, 155), None, (
        "walk left, jump onto the rope and climb down",
        "leap left to the rope and slide down to the floor",
        "go left, jump across the gap and take the rope to the bottom",
    )),
    12: Task("rope, right", (8, 77, 235), None, (
        "walk left, jump onto the rope and climb up",
        "leap left to the rope and go up to the platform",
        "go left, jump across the gap and take the rope to the top",
    )),
    13: Task("rope, middle", (8, 77, 235), "key", (
        "climb up the rope and jump to collect the key",
        "go up to the platform and grab the key",
        "take the rope to the top and jump for the key",
    )),
    14: Task("rope, top", (8, 77, 155), "key", (
        "jump to collect the key, then climb down the rope",
        "grab the key above you and slide down to the floor",
        "jump for the key and take the rope to the bottom",
    )),
    15: Task("rope, floor", (8, 149, 235), None, (
        "walk right and jump up the platforms to the top",
        "go right, then keep jumping up the vanishing steps",
        "head for the right wall and hop up to the ledge",
    )),
}
# fmt: on
