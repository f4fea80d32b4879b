"""The Gymnasium env of one task."""

import inspect
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from verbgym.envs.errors import InputError, check_arguments, check_choice
from verbgym.envs.montezuma.console import ACTION_PARTS, LIVES, NOOP, NUM_ACTIONS, Console
from verbgym.envs.montezuma.features import cell_of
from verbgym.envs.montezuma.tasks import TASKS
from verbgym.envs.snapshots import Restorable, Seen, Snapshot
from verbgym.envs.wrapping import callers, timed_out

SIDE = 84
SHAPES = {"pixels": (SIDE, SIDE, 1), "ram": (128,)}
MAX_IDLE_FRAMES = 10_000  # the console keeps a saved game for each


class MontezumaEnv(Restorable, gym.Env[np.ndarray, Any]):
    """In this env, the player must reach a place in Montezuma's Revenge without losing a life.

    Args:
        task: From 1 to 15, as in the id.
        description: Which of the task's three descriptions is the instruction: 0, 1 or 2.
        obs_type: `pixels` (one 84×84 grey frame) or `ram` (128 bytes).
        frameskip: Frames in a step: a number, or the least and the most to draw from.
        repeat_action_probability: The chance that a frame keeps the action of the frame before.
        noops: Idle steps before the episode: a number, or the least and the most to draw from.
        render_mode: `rgb_array`.
        instruction: Your own text, in place of the task's description. The goal stays the same.

    Example:
        >>> env = gym.make("verbgym.envs:Montezuma-Task4-v0", obs_type="ram")
        >>> obs, info = env.reset(seed=0)
        >>> info["instruction"]
        'climb down the ladder while avoiding the spider'
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 20,
        "features": "verbgym.envs.montezuma.features:ram_features",
        "fine_features": "verbgym.envs.montezuma.features:fine_features",
        "action_parts": ACTION_PARTS,
    }

    def __init__(
        self,
        task: int,
        description: int = 0,
        obs_type: str = "pixels",
        frameskip: int | tuple[int, int] = (2, 4),
        repeat_action_probability: float = 0.25,
        noops: int | tuple[int, int] = (9, 38),
        render_mode: str | None = None,
        instruction: str | None = None,
        **unknown: Any,
    ) -> None:
        check_arguments(unknown, list(inspect.signature(MontezumaEnv).parameters)[1:-1])
        if task not in TASKS:
            raise InputError(f"task must be from 1 to {len(TASKS)}, not {task!r}")
        if description not in (0, 1, 2):
            raise InputError(f"description must be 0, 1 or 2, not {description!r}")
        if instruction is not None and not (isinstance(instruction, str) and instruction.strip()):
            raise InputError(f"instruction must be a text that is not empty, not {instruction!r:.80}")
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
        self._number, self._ram, self._held = int(task), b"", NOOP
        self._steps, self._won, self._ended = 0, False, False
        self.instruction = instruction or self._task.descriptions[description]
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(NUM_ACTIONS)
        self.observation_space = spaces.Box(0, 255, SHAPES[obs_type], np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Go to the task's start, and wait there for a random number of idle steps."""
        super().reset(seed=seed)
        self._meet(callers())
        draw = self.np_random.integers
        noops = draw(self._noops.start, self._noops.stop)
        self._console.begin(self._task.start, int(draw(self._skips.start, self._skips.stop, noops).sum()))
        self._ram, self._held = self._console.ram(), NOOP
        self._steps, self._won, self._ended = 0, False, False
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play one of the 18 joystick actions for a few frames."""
        if not (isinstance(action, int | np.integer) or self.action_space.contains(action)) or not (
            0 <= action < NUM_ACTIONS
        ):
            raise InputError(f"an action is a whole number from 0 to {NUM_ACTIONS - 1}, not {action!r}")
        self._require_reset()
        late = self._steps >= self.surroundings.horizon and timed_out(callers())
        self._steps += 1
        if self._ended or late:
            return self._observe(), 0.0, self._ended, False, self._info()

        length, *chances = self.np_random.random(1 + self._skips[-1]).tolist()
        rams = [self._ram]
        for chance in chances[: self._skips[int(length * len(self._skips))]]:
            if chance >= self._sticky:
                self._held = int(action)
            self._console.play(self._held)
            rams.append(self._console.ram())
        self._ram = rams[-1]
        died = self._ram[LIVES] < rams[0][LIVES]
        self._won = not died and self._task.is_won(rams)
        self._ended = self._won or died
        return self._observe(), float(self._won), self._ended, False, self._info()

    def save_part(self) -> Snapshot:
        self._require_reset()
        return self._console.save() | {
            "task": self._number,
            "held": self._held,
            "steps": self._steps,
            "ending": [self._won, self._ended],
            "rng": self.np_random.bit_generator.state,
        }

    def check_part(self, part: Snapshot) -> None:
        if "game" not in part or part.get("task", self._number) != self._number:
            raise InputError(f"this snapshot comes from another env than Montezuma's task {self._number}")

    def load_part(self, part: Snapshot, obs: Any, info: dict[str, Any]) -> Seen:
        self._console.restore(part)
        self._ram, self._held, self._steps = self._console.ram(), part["held"], part["steps"]
        self._won, self._ended = part.get("ending", [False, False])  # format 1 has none
        self.np_random.bit_generator.state = part["rng"]
        return self._observe(), self._info()

    def screen(self) -> np.ndarray:
        """Return the 210×160 RGB picture, whatever `obs_type` and `render_mode` are."""
        return self._console.screen()

    def render(self) -> Any:
        """Return the screen, if the env has a render mode."""
        return self.screen() if self.render_mode else None

    def _observe(self) -> np.ndarray:
        if not self._pixels:
            return self._console.ale.getRAM()
        grey = self._console.grey_screen()
        height, width = grey.shape
        return (_shrinker(height) @ grey @ _shrinker(width).T + 0.5).astype(np.uint8)[..., None]

    def _require_reset(self) -> None:
        if not self._ram:
            raise ResetNeeded("call reset() first")

    def _info(self) -> dict[str, Any]:
        won = self._won
        scores = {"is_success": won, "score": float(won), "max_score": 1.0}
        return {"instruction": self.instruction, **scores, "cell": cell_of(self._ram)}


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
