"""The emulator, and what the game keeps in its RAM."""

import zlib
from typing import Any

import numpy as np

from verbgym.envs.errors import require_extra
from verbgym.envs.montezuma.starts import STARTS

NOOP, JUMP, UP, RIGHT, LEFT, DOWN, JUMP_RIGHT, JUMP_LEFT = 0, 1, 2, 3, 4, 5, 11, 12
NUM_ACTIONS = 18
_DIRECTIONS = (UP,), (RIGHT,), (LEFT,), (DOWN,), (UP, RIGHT), (UP, LEFT), (DOWN, RIGHT), (DOWN, LEFT)
ACTION_PARTS = ((NOOP,), (JUMP,), *_DIRECTIONS, *((JUMP, *own) for own in _DIRECTIONS))
SCREEN = (210, 160, 3)
_LUMA = np.array([0.2989, 0.5870, 0.1140])  # ALE's weights of red, green and blue

CLOCK, ROOM, POSE, X, Y, FACING, LIVES, KEY = 0, 3, 30, 42, 43, 52, 58, 101
THING, THING_X, THING_Y, THING_FACING = 49, 44, 45, 48
"""The kind of prize or enemy in the room (0 once it is gone), where it is, and which way it goes."""


class Console:
    """The console plays single frames with no randomness, so the same actions always give the same game."""

    def __init__(self) -> None:
        require_extra("atari", "ale_py")
        from ale_py import Action, ALEInterface, LoggerMode, roms

        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.loadROM(str(roms.get_rom_path("montezuma_revenge")))
        self._actions = [Action(action) for action in range(NUM_ACTIONS)]
        self._idling: dict[str, list[Any]] = {}
        self._restored_screen: bytes | None = None  # ALE draws nothing until it plays a frame

    def play(self, action: int) -> None:
        """Play one frame with this action."""
        self._restored_screen = None
        self.ale.act(self._actions[action])

    def ram(self) -> bytes:
        """Return a copy of the 128 bytes of RAM."""
        return self.ale.getRAM().tobytes()

    def screen(self) -> np.ndarray:
        """Give the picture in RGB."""
        if self._restored_screen is None:
            return self.ale.getScreenRGB()
        return np.frombuffer(zlib.decompress(self._restored_screen), np.uint8).reshape(SCREEN).copy()

    def grey_screen(self) -> np.ndarray:
        """Give the picture in ALE's shades of grey."""
        if self._restored_screen is None:
            return self.ale.getScreenGrayscale()
        return (self.screen() @ _LUMA + 0.5).astype(np.uint8)

    def begin(self, start: str, idle_frames: int) -> None:
        """Go to `idle_frames` (at least 1) after one of `STARTS`. Idle frames are played once, then kept."""
        if start not in self._idling:
            self.ale.reset_game()
            for address, value in STARTS[start].items():
                self.ale.setRAM(address, value)
            self._idling[start] = [self.ale.cloneState()]
        states = self._idling[start]
        self.ale.restoreState(states[min(idle_frames, len(states)) - 1])
        while len(states) < idle_frames:
            self.play(NOOP)
            states.append(self.ale.cloneState())
        self.play(NOOP)  # a restored state has no picture until a frame is played

    def save(self) -> dict[str, Any]:
        """Return the emulator's state and its picture."""
        screen = self._restored_screen or zlib.compress(self.ale.getScreenRGB().data, 1)
        return {"game": self.ale.cloneState().serialize(), "screen": screen}

    def restore(self, saved: dict[str, Any]) -> None:
        """Go back to what `save` returned."""
        from ale_py import ALEState

        self.ale.restoreState(ALEState(saved["game"]))
        self._restored_screen = saved.get("screen")  # format 1 has none

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), self.save()

    __setstate__ = restore
