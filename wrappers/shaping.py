"""Potential-based reward shaping from an instruction (Goyal, Niekum and Mooney, 2019)."""

import math
from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate

from verbgym.envs.errors import InputError
from verbgym.envs.snapshots import Layer, Seen
from verbgym.envs.wrapping import callers, timed_out
from verbgym.wrappers.trajectories import Trajectories, stated_instruction

Potential = Callable[[Trajectories], Any]
"""Gives one number for each row of the progress."""

Instruction = str | Callable[[Any], str] | None


@runtime_checkable
class PotentialModel(Protocol):
    """A potential model, such as LEARN, gives each wrapper a potential of its own."""

    def bind(self, progress: Trajectories) -> Potential:
        """Check that the model suits the env, and give a potential for this one wrapper."""


class _Shaping(Layer):
    """What the two wrappers share. Its arrays have a row for each env."""

    part_name = "shaping"

    def _set_up(
        self, env: Any, potential: Potential | PotentialModel, scale: float, gamma: float, given: Instruction
    ) -> None:
        if not (0 <= gamma <= 1 and math.isfinite(scale)):
            raise InputError(f"shaping needs a finite scale and a gamma from 0 to 1, not {scale} and {gamma}")
        self.progress = Trajectories(env)
        self.scale, self.gamma = float(scale), float(gamma)
        self._potential = (
            potential.bind(self.progress) if isinstance(potential, PotentialModel) else potential
        )
        if not callable(self._potential):
            raise InputError(f"the potential must be a LEARN model or a function, not {potential!r}")
        if isinstance(given, str):
            self.progress.begin(0, given)  # an empty one fails here, not at the first reset
        self._instruction = given
        self._obs: Any = None
        self._running = self._everyone = np.ones(len(self.progress.steps), bool)
        self._surroundings = self.join_snapshots()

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
            self._start(obs, info)
        else:
            self.set_shaping_state(part)
        return obs, info

    @abstractmethod
    def _start(self, obs: Any, info: dict[str, Any]) -> Seen:
        """Begin an episode in every env."""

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
        return None if self.progress.vocabulary is None else self._obs["actions"]

    def _shape(self, counted: np.ndarray, moved: np.ndarray, terminated: np.ndarray) -> np.ndarray:
        self.progress.advance(counted, moved)
        return self.progress.shaping(self._potential(self.progress), terminated, self.gamma)


class LanguageShaping(_Shaping, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """This wrapper pays `r + scale · (gamma · φ' − φ)`, and keeps `r` in `info["env_reward"]`.

    φ is 0 at the start and on termination, so the best policy stays the same.

    Args:
        env: Any env with discrete actions.
        potential: A fitted LEARN model, or a function from a `Trajectories` to one number for each env.
        scale: λ, the weight of the shaping.
        gamma: The discount of the agent that will train.
        instruction: A text, or a function from an episode's first observation to one. By default it is a
            text env's own, `info["instruction"]` or `obs["mission"]`.

    Example:
        >>> def share_of_right(progress):
        ...     return progress.frequencies[:, 1]
        >>> env = LanguageShaping(gym.make("CartPole-v1"), share_of_right, 0.5, 1.0, instruction="push right")
        >>> _ = env.reset(seed=0)
        >>> [env.step(action)[1] for action in (1, 0)]
        [1.5, 0.75]
    """

    def __init__(
        self,
        env: gym.Env,
        potential: Potential | PotentialModel,
        scale: float = 0.1,
        gamma: float = 0.99,
        instruction: Instruction = None,
    ) -> None:
        if isinstance(env, VectorEnv):
            raise InputError("a vector env takes VectorLanguageShaping")
        gym.utils.RecordConstructorArgs.__init__(
            self,
            potential=potential,
            scale=scale,
            gamma=gamma,
            instruction=instruction,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        self._set_up(env, potential, scale, gamma, instruction)
        self.progress.observations = self._observations
        self._nobody = ~self._everyone

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._start(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        commands = self._commands()
        late = self.progress.steps.item() >= self._surroundings.horizon and timed_out(callers())
        self._obs, reward, terminated, truncated, info = self.env.step(action)
        shaped = float(reward)
        if self._running.item() and not late:
            counted = self.progress.countable([action], None if commands is None else commands[None])
            ending = self._everyone if terminated else self._nobody
            shaped += self.scale * self._shape(counted, self._everyone, ending).item()
        if terminated or truncated:
            self._running = self._nobody
        return self._obs, shaped, terminated, truncated, {**info, "env_reward": float(reward)}

    def _start(self, obs: Any, info: dict[str, Any]) -> Seen:
        self._obs, self._running = obs, self._everyone
        self._begin(0, obs, info.get("instruction"))
        return obs, info

    def _observations(self) -> list[Any]:
        return [self._obs]


class VectorLanguageShaping(_Shaping, VectorWrapper):
    """This is `LanguageShaping` for a vector env in any autoreset mode, with one potential call a step."""

    def __init__(
        self,
        env: VectorEnv,
        potential: Potential | PotentialModel,
        scale: float = 0.1,
        gamma: float = 0.99,
        instruction: Instruction = None,
    ) -> None:
        if not isinstance(env, VectorEnv):
            raise InputError("a single env takes LanguageShaping")
        VectorWrapper.__init__(self, env)
        self._set_up(env, potential, scale, gamma, instruction)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        chosen = self._everyone & np.asarray((options or {}).get("reset_mask", True), bool)
        return self._start(*self.env.reset(seed=seed, options=options), chosen)

    def _start(self, obs: Any, info: dict[str, Any], chosen: np.ndarray | None = None) -> Seen:
        chosen = self._everyone if chosen is None else chosen
        self._obs, self._running = obs, self._running | chosen
        self._begin_all(chosen, info)
        return obs, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        # Before the step, because a vector env may write its next observation over the last.
        counted = self.progress.countable(actions, self._commands())
        self._obs, rewards, terminated, truncated, info = self.env.step(actions)
        if self._running is not self._everyone:
            self._begin_all(~self._running, info)
        self.progress.observations = partial(self._observations, info.get("final_obs"))
        shaping = self._shape(counted, self._running, terminated)

        ended, self._running = terminated | truncated, self._everyone
        if ended.any():
            if self._mode is AutoresetMode.SAME_STEP:
                self._begin_all(ended, info)
            else:
                self._running = ~ended
        own = {"env_reward": np.array(rewards, np.float64), "_env_reward": self._everyone.copy()}
        return self._obs, rewards + self.scale * shaping, terminated, truncated, info | own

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
