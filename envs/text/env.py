"""The single env of every text domain."""

import copy
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from verbgym.envs.errors import check_choice
from verbgym.envs.snapshots import Seen, Snapshot
from verbgym.envs.text.base import METADATA, TextEnvBase
from verbgym.envs.text.engine import Observation
from verbgym.envs.text.kernels import PLAYING, WAIT, WON
from verbgym.envs.text.spaces import AvailableActions, observation_space, unshare
from verbgym.envs.wrapping import callers, timed_out


class TextEnv(TextEnvBase, gym.Env[Any, Any]):
    """This is the text env that `gym.make` gives. It takes the arguments of `TextEnvBase`.

    Example:
        >>> env = gym.make("verbgym.envs:TextWorldCooking-D2-v0")
        >>> obs, info = env.reset(options={"task": 0})
        >>> ("fridge", "closed", "is") in info["triplets"]
        True
        >>> obs, reward, terminated, truncated, info = env.step("open fridge")
        >>> ("fridge", "open", "is") in info["triplets"]
        True
    """

    metadata = METADATA
    action_space: AvailableActions

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(1, **kwargs)
        self.metadata = copy.deepcopy(METADATA)
        self.observation_space = observation_space(self._tasks, self._domain.action_length)
        self.action_space = AvailableActions(self._tasks.max_actions)
        self._choice = np.zeros(1, np.int64)
        self._max_scores = self._tasks.max_scores.tolist()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a random task, or `options["task"]`."""
        super().reset(seed=seed)
        if (first := next(iter(callers()), self)) is not self.surroundings.outermost():
            unshare(self._meet(callers()), first)
        for option in options or ():
            check_choice("reset option", option, ["task"])
        task = self._check_task(options["task"]) if options else self._draw_task(self.np_random)
        self._engine.start(np.array([task]))
        self._started = True
        obs, *_, info = self._report()
        return obs, info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Run one action, given by its index or its text."""
        self._require_reset()
        index = self._index(0, action)
        late = self._steps >= self.surroundings.horizon and timed_out(callers())
        self._choice[0] = WAIT if late and index < self._available else index
        self._engine.step(self._choice)
        return self._report()

    def _report(self) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        task, steps, score, gain, outcome, won, invalid, triplets, actions = self._engine.episodes.item(0)
        self._steps = steps
        self.action_space.available = self._available = actions
        words, facts, commands, mask = self._engine.first_rows
        obs = {
            "instruction": words.copy(),
            "triplets": facts.copy(),
            "actions": commands.copy(),
            "action_mask": mask.copy(),
        }
        info = {
            "instruction": self.decoder.instruction(words.tobytes()),
            "triplets": self.decoder.triplets(facts[:triplets].tobytes()),
            "actions": self.decoder.actions(commands[:actions].tobytes()),
            "action_mask": mask.copy(),
            "score": float(score),
            "max_score": self._max_scores[task],
            "is_success": outcome == WON,
            "invalid_action": invalid == 1,
            "task": task,
        }
        reward = won if self._sparse else gain
        return obs, float(reward), outcome != PLAYING, False, info

    def decode(self, obs: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """Return the `instruction`, `triplets` and `actions` of an observation as strings, as in `info`."""
        return self.decoder.decode(obs)

    def action_masks(self) -> np.ndarray:
        """Return a Boolean array that says which action indices are available."""
        return self._engine.masks[0].astype(bool)

    def expert_action(self) -> int:
        """Return the index of an action on the way to a win."""
        return self._expert_action(0)

    def prose(self) -> str:
        """Return what the game printed after its last command. It is empty unless `backend="textworld"`."""
        self._require_reset()
        return self._engine.prose(0)

    def load_part(self, part: Snapshot, obs: Any, info: dict[str, Any]) -> Seen:
        self._load(part)
        obs, *_, info = self._report()
        return obs, info

    def _generators(self) -> list[np.random.Generator]:
        return [self.np_random]

    def render(self) -> Any:
        """Return the world as text or as an RGB array, as `render_mode` says."""
        return self._frame(0)

    def close(self) -> None:
        self._engine.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._started:
            self.action_space.available = self._available
