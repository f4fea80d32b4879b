"""What the shaping and guidance wrappers share: they follow each episode, and add to its rewards."""

import math
from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from verbgym.envs.errors import InputError
from verbgym.envs.snapshots import Layer, Seen
from verbgym.envs.wrapping import callers, timed_out
from verbgym.wrappers.trajectories import Trajectories, stated_instruction

Instruction = str | Callable[[Any], str] | None


class Moves(NamedTuple):
    """This is one step, with a row for each env."""

    actions: np.ndarray  # counted from 0; negative for a command that is not available
    moved: np.ndarray  # whether the env took its action, and was not only reset
    rewards: Any
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, Any]


class Instructed(Layer):
    """This keeps each episode's instruction and progress. Its arrays have a row for each env."""

    def _set_up(self, env: Any, scale: float, given: Instruction) -> None:
        if not math.isfinite(scale):
            raise InputError(f"the reward needs a finite scale, not {scale}")
        self.progress, self.scale = Trajectories(env), float(scale)
        if isinstance(given, str):
            self.progress.begin(0, given)  # an empty one fails here, not at the first reset
        self._instruction = given
        self._obs: Any = None
        self._running = self._everyone = np.ones(len(self.progress.steps), bool)
        self._surroundings = self.join_snapshots()

    @abstractmethod
    def _pay(self, moves: Moves) -> np.ndarray:
        """Return each env's extra reward, before the scale. The progress has counted the step already."""

    def _look_ahead(self, info: dict[str, Any]) -> dict[str, np.ndarray]:
        """Prepare for the next step, and return any arrays to add to `info`."""
        return {}

    def get_shaping_state(self) -> dict[str, Any]:
        """Give the wrapper's own state. The snapshots of verbgym's envs hold it already."""
        return {
            "progress": self.progress.get_state(),
            "obs": deepcopy(self._obs),
            "running": self._running.copy(),
        }

    def set_shaping_state(self, state: dict[str, Any]) -> None:
        """Return to what `get_shaping_state` gave."""
        self.check_part(state)
        self.progress.set_state(state["progress"])
        self._obs, self._running = deepcopy(state["obs"]), state["running"].copy()

    def save_part(self) -> dict[str, Any] | None:
        return None if self._obs is None else self.get_shaping_state()

    def check_part(self, part: dict[str, Any]) -> None:
        self.progress.check_state(part["progress"])

    def load_part(self, part: dict[str, Any] | None, obs: Any, info: dict[str, Any]) -> Seen:
        if part is None:
            return self._start(obs, info)
        self.set_shaping_state(part)
        return obs, self._with(info, self._told())

    def _told(self) -> dict[str, np.ndarray]:
        """Return what `_look_ahead` last did."""
        return {}

    @abstractmethod
    def _start(self, obs: Any, info: dict[str, Any]) -> Seen:
        """Begin an episode in every env."""

    @abstractmethod
    def _with(self, info: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        """Return `info` with more entries, each of which has a row for each env."""

    @abstractmethod
    def _rows(self, key: str) -> np.ndarray:
        """Return one part of a text env's observation, with a row for each env."""

    def _begin(self, slot: int, obs: Any, from_info: Any) -> None:
        """`obs` is that of the one env."""
        given, vocabulary = self._instruction, self.progress.vocabulary
        if given is not None:
            instruction = given(obs) if callable(given) else given
        elif vocabulary is not None:
            instruction = vocabulary.join(obs["instruction"].tolist())
        elif (instruction := stated_instruction(obs, from_info)) is None:  # type: ignore[assignment]
            raise InputError(
                'the env has no info["instruction"] or obs["mission"]; give the wrapper an instruction='
            )
        self.progress.begin(slot, instruction)

    def _commands(self) -> np.ndarray | None:
        if self._obs is None:
            raise ResetNeeded("call reset() first")
        return None if self.progress.vocabulary is None else self._rows("actions")


class InstructedWrapper(Instructed, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """This is `Instructed` around a single env. It records `arguments` for the env's spec."""

    def __init__(self, env: gym.Env, **arguments: Any) -> None:
        if isinstance(env, VectorEnv):
            raise InputError(f"a vector env takes Vector{type(self).__name__}")
        gym.utils.RecordConstructorArgs.__init__(self, **arguments, _disable_deepcopy=True)
        gym.Wrapper.__init__(self, env)
        self._set_up(env, arguments["scale"], arguments["instruction"])
        self.progress.observations = self._observations
        self._flags = ~self._everyone, self._everyone

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._start(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        commands, progress = self._commands(), self.progress
        late = progress.steps.item() >= self._surroundings.horizon and timed_out(callers())
        self._obs, reward, terminated, truncated, info = self.env.step(action)
        shaped = float(reward)
        if self._running.item() and not late:
            indices = progress.indices([action], commands)
            progress.advance(progress.countable(indices, commands), self._everyone)
            ending = self._flags[bool(terminated)], self._flags[bool(truncated)]
            shaped += self.scale * self._pay(Moves(indices, self._everyone, shaped, *ending, info)).item()
        if terminated or truncated:
            self._running = self._flags[False]
        info = self._with(info, self._look_ahead(info)) | {"env_reward": float(reward)}
        return self._obs, shaped, terminated, truncated, info

    def _start(self, obs: Any, info: dict[str, Any]) -> Seen:
        self._obs, self._running = obs, self._everyone
        self._begin(0, obs, info.get("instruction"))
        return obs, self._with(info, self._look_ahead(info))

    def _with(self, info: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        return info | {key: rows[0] for key, rows in own.items()}

    def _rows(self, key: str) -> np.ndarray:
        return self._obs[key][None]

    def _observations(self) -> list[Any]:
        return [self._obs]


class InstructedVectorWrapper(Instructed, VectorWrapper):
    """This is `Instructed` around a vector env in any autoreset mode."""

    def __init__(self, env: VectorEnv, scale: float, instruction: Instruction) -> None:
        if not isinstance(env, VectorEnv):
            raise InputError(f"a single env takes {type(self).__name__.removeprefix('Vector')}")
        VectorWrapper.__init__(self, env)
        self._set_up(env, scale, instruction)
        self.progress.observations = self._observations
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        chosen = self._everyone & np.asarray((options or {}).get("reset_mask", True), bool)
        return self._start(*self.env.reset(seed=seed, options=options), chosen)

    def _start(self, obs: Any, info: dict[str, Any], chosen: np.ndarray | None = None) -> Seen:
        chosen = self._everyone if chosen is None else chosen
        self._obs, self._running = obs, self._running | chosen
        self._begin_all(chosen, info)
        return obs, self._with(info, self._look_ahead(info))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        # Before the step, because a vector env may write its next observation over the last.
        commands, progress = self._commands(), self.progress
        indices = progress.indices(actions, commands)
        counted = progress.countable(indices, commands)
        self._obs, rewards, terminated, truncated, info = self.env.step(actions)
        if self._running is not self._everyone:
            self._begin_all(~self._running, info)
        progress.observations = partial(self._observations, info.get("final_obs"))
        progress.advance(counted, self._running)
        extra = self._pay(Moves(indices, self._running, rewards, terminated, truncated, info))
        progress.observations = self._observations

        ended, self._running = terminated | truncated, self._everyone
        if ended.any():
            if self._mode is AutoresetMode.SAME_STEP:
                self._begin_all(ended, info)
            else:
                self._running = ~ended
        own = self._look_ahead(info) | {"env_reward": np.array(rewards, np.float64)}
        return self._obs, rewards + self.scale * extra, terminated, truncated, self._with(info, own)

    def _with(self, info: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        return info | own | {f"_{key}": self._everyone.copy() for key in own}

    def _rows(self, key: str) -> np.ndarray:
        return self._obs[key]

    def _begin_all(self, chosen: np.ndarray, info: dict[str, Any]) -> None:
        slots, instructions = chosen.nonzero()[0].tolist(), info.get("instruction")
        observations: Any
        if self.progress.vocabulary is None:
            observations = self._observations()
        else:  # of thousands of text envs, a few begin on every step
            observations = {slot: {key: rows[slot] for key, rows in self._obs.items()} for slot in slots}
        for slot in slots:
            self._begin(slot, observations[slot], None if instructions is None else instructions[slot])

    def _observations(self, final: Any = None) -> list[Any]:
        current = list(iterate(self.env.observation_space, self._obs))
        if final is None:
            return current
        return [now if last is None else last for now, last in zip(current, final, strict=True)]
