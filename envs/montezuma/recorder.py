"""Records clips of Montezuma's Revenge, played by trying moves and undoing those that fail.

The player knows no task and no goal. It sets out from the tasks' starts and from wherever it has been.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verbgym.envs.montezuma import console as game
from verbgym.envs.montezuma.console import LIVES, POSE, ROOM, Console, X, Y
from verbgym.envs.montezuma.narrator import IN_THE_AIR, MIDDLE, ON_LADDER, ON_ROPE, Event, find_event, narrate
from verbgym.envs.montezuma.starts import STARTS

CLIP_FRAMES = 150
SENTENCES = 6  # for each clip
MOVES = (game.UP, game.RIGHT, game.LEFT, game.DOWN)
_CHANCES = {
    **{game.NOOP: 1.0, game.JUMP: 0.4, game.JUMP_RIGHT: 0.6, game.JUMP_LEFT: 0.6},
    **{game.UP: 4.0, game.DOWN: 4.0, game.RIGHT: 2.0, game.LEFT: 2.0},
}  # climbing is seldom possible, so it is tried more often
_LEFTWARD, _RIGHTWARD = (game.LEFT, game.JUMP_LEFT), (game.RIGHT, game.JUMP_RIGHT)
_WAY_BACK = {
    **dict.fromkeys(_LEFTWARD, _RIGHTWARD),
    **dict.fromkeys(_RIGHTWARD, _LEFTWARD),
    game.UP: (game.DOWN,),
    game.DOWN: (game.UP,),
}  # a player with somewhere to go seldom turns round
_TRIES = 16  # moves, for one clip


@dataclass
class Take:
    """A take is one clip, with an action for each frame, a picture for each stride and what each move did."""

    actions: list[int] = field(default_factory=list)
    pictures: list[np.ndarray] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def describe(self, rng: np.random.Generator) -> list[str]:
        """Return a few sentences about the clip, each worded at random."""
        return [narrate(self.events, rng) for _ in range(SENTENCES)]


class Recorder:
    """The recorder plays clips for LEARN. It keeps what `shrink` makes of every `stride`-th screen."""

    moves, num_actions = MOVES, game.NUM_ACTIONS

    def __init__(
        self, rng: np.random.Generator, stride: int, shrink: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self._console, self._rng, self._stride, self._shrink = Console(), rng, stride, shrink
        self._places: dict[tuple[int, int, int], Any] = {}
        self._visits: Counter[tuple[int, int, int]] = Counter()
        for start in STARTS:
            self._console.begin(start, 40)
            self._remember()

    def record(self) -> Take:
        """Play one more clip, from the place that has been visited least."""
        while True:
            place = min(self._places, key=lambda place: self._visits[place] + 3 * self._rng.random())
            self._visits[place] += 1
            self._console.ale.restoreState(self._places[place])
            take, failed = Take(), set[int]()
            for _ in range(_TRIES):
                options = [action for action in _CHANCES if action not in failed]
                if not options:
                    break
                back = _WAY_BACK.get(take.actions[-1], ()) if take.actions else ()
                chances = np.array([_CHANCES[action] * (0.1 if action in back else 1) for action in options])
                action = int(self._rng.choice(options, p=chances / chances.sum()))
                failed = set() if self._try(action, take) else failed | {action}
                if len(take.actions) == CLIP_FRAMES:
                    return take

    def _remember(self) -> None:
        ram = self._console.ram()
        self._places[ram[ROOM], ram[X] // 32, ram[Y] // 32] = self._console.ale.cloneState()

    def _try(self, action: int, take: Take) -> bool:
        """Hold `action` for a while and add that to the take, unless it did nothing or cost a life."""
        console, done = self._console, len(take.actions)
        before, rams, pictures = console.ale.cloneState(), [console.ram()], []
        frames = self._rng.integers(30, 120) if action in MOVES else self._rng.integers(20, 40)
        stop_at_ladder = action in (game.LEFT, game.RIGHT) and self._rng.random() < 0.6
        for frame in range(CLIP_FRAMES - done):
            console.play(action)
            rams.append(ram := console.ram())
            if (done + frame) % self._stride == 0:
                pictures.append(self._shrink(console.ale.getScreenRGB()))
            landed = ram[POSE] != IN_THE_AIR
            stuck = action != game.NOOP and landed and frame >= 3 and rams[-5][X : Y + 1] == ram[X : Y + 1]
            if ram[LIVES] < rams[0][LIVES] or (stuck and frame < 8):
                console.ale.restoreState(before)
                return False
            if stuck or (stop_at_ladder and ram[X] == MIDDLE) or (frame >= frames and landed):
                break
        take.actions += [action] * (len(rams) - 1)
        take.pictures += pictures
        take.events.append(find_event(rams))
        if ram[Y] == rams[-2][Y] or ram[POSE] in ON_LADDER + ON_ROPE:  # not falling
            self._remember()
        return True
