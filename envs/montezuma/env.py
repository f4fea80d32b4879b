"""The Gymnasium env of one task."""

from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.montezuma.console import LIVES, NOOP, NUM_ACTIONS, Console
from verbgym.envs.montezuma.tasks import TASKS

SIDE = 84
SHAPES = {"pixels": (SIDE, SIDE, 1), "ram": (128,)}
MAX_IDLE_FRAMES = 10_000  # the console keeps a saved game for each


class MontezumaEnv(gym.Env[np.ndarray, Any]):
    """Reach a place in Montezuma's Revenge without losing a life.

    Args:
        task: From 1 to 15, as in the id.
        description: Which of the task's three descriptions is the instruction: 0, 1 or 2.
        obs_type: `pixels` (one 84×84 grey frame) or `ram` (128 bytes).
        frameskip: Frames in a step: a number, or the least and the most to draw from.
        repeat_action_probability: The chance that a frame keeps the action of the frame before.
        noops: Idle steps before the episode: a number, or the least and the most to draw from.
        render_mode: `rgb_array`.

    Example:
        >>> env = gym.make("verbgym.envs:Montezuma-Task4-v0", obs_type="ram")
        >>> obs, info = env.reset(seed=0)
        >>> info["instruction"]
        'climb down the ladder while avoiding the spider'
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(
        self,
        task: int,
        description: int = 0,
        obs_type: str = "pixels",
        frameskip: int | tuple[int, int] = (2, 4),
        repeat_action_probability: float = 0.25,
        noops: int | tuple[int, int] = (9, 38),
        render_mode: str | None = None,
    ) -> None:
        if task not in TASKS:
            raise InputError(f"task must be from 1 to {len(TASKS)}, not {task!r}")
        if description not in (0, 1, 2):
            raise InputError(f"description must be 0, 1 or 2, not {description!r}")
        if not 0 <= repeat_action_probability <= 1:
            raise InputError(
                f"repeat_action_probability must be from 0 to 1, not {repeat_action_probability}"
            )
        check_choice("obs_type", obs_type, SHAPES)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self._skips, self._noops = _choices("frameskip", frameskip), _choices("noops", noops)
        if self._skips[-1] * self._noops[-1] > MAX_IDLE_FRAMES:
            raise InputError(f"noops × frameskip must be at most {MAX_IDLE_FRAMES:,} frames")

        self._task, self._sticky, self._pixels = TASKS[task], repeat_action_probability, obs_type == "pixels"
        self._console = Console()
        self._ram, self._held = b"", NOOP
        self.instruction = self._task.descriptions[description]
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(NUM_ACTIONS)
        self.observation_space = spaces.Box(0, 255, SHAPES[obs_type], np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        draw = self.np_random.integers
        noops = draw(self._noops.start, self._noops.stop)
        self._console.begin(self._task.start, int(draw(self._skips.start, self._skips.stop, noops).sum()))
        self._ram, self._held = self._console.ram(), NOOP
        return self._observe(), self._info(won=False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not (isinstance(action, int | np.integer) or self.action_space.contains(action)) or not (
            0 <= action < NUM_ACTIONS
        ):
            raise InputError(f"an action is a whole number from 0 to {NUM_ACTIONS - 1}, not {action!r}")
        length, *chances = self.np_random.random(1 + self._skips[-1]).tolist()
        rams = [self._ram]
        for chance in chances[: self._skips[int(length * len(self._skips))]]:
            if chance >= self._sticky:
                self._held = int(action)
            self._console.play(self._held)
            rams.append(self._console.ram())
        self._ram = rams[-1]
        died = self._ram[LIVES] < rams[0][LIVES]
        won = not died and self._task.is_won(rams)
        return self._observe(), float(won), won or died, False, self._info(won)

    def get_state(self) -> dict[str, Any]:
        return {"game": self._console.save(), "held": self._held, "rng": self.np_random.bit_generator.state}

    def set_state(self, state: dict[str, Any]) -> None:
        """Return to a snapshot. The picture follows with the next step."""
        self._console.restore(state["game"])
        self._ram, self._held = self._console.ram(), state["held"]
        self.np_random.bit_generator.state = state["rng"]

    def screen(self) -> np.ndarray:
        """The 210×160 RGB picture, whatever `obs_type` and `render_mode` are."""
        return self._console.ale.getScreenRGB()

    def render(self) -> Any:
        return self.screen() if self.render_mode else None

    def _observe(self) -> np.ndarray:
        if not self._pixels:
            return self._console.ale.getRAM()
        grey = self._console.ale.getScreenGrayscale()
        height, width = grey.shape
        return (_shrinker(height) @ grey @ _shrinker(width).T + 0.5).astype(np.uint8)[..., None]

    def _info(self, won: bool) -> dict[str, Any]:
        return {"instruction": self.instruction, "is_success": won, "score": float(won), "max_score": 1.0}


def _choices(what: str, value: Any) -> range:
    bounds = np.asarray(value)
    if (
        bounds.shape not in [(), (2,)]
        or bounds.dtype.kind != "i"
        or not 1 <= bounds.flat[0] <= bounds.flat[-1]
    ):
        raise InputError(f"{what} must be a whole number from 1 up, or a (least, most) pair; not {value!r}")
    return range(bounds.flat[0], bounds.flat[-1] + 1)


@cache
def _shrinker(size: int) -> np.ndarray:
    """(SIDE, size): the share that each pixel has in each smaller pixel, by area."""
    return np.eye(size, dtype=np.float32).repeat(SIDE, axis=0).reshape(SIDE, size, size).mean(axis=1)
