"""Potential-based reward shaping from an instruction (Goyal, Niekum and Mooney, 2019)."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from verbgym.envs.errors import InputError
from verbgym.wrappers.instructed import (
    Instructed,
    InstructedVectorWrapper,
    InstructedWrapper,
    Instruction,
    Moves,
)
from verbgym.wrappers.trajectories import Trajectories

Potential = Callable[[Trajectories], Any]
"""Gives one number for each row of the progress."""


@runtime_checkable
class PotentialModel(Protocol):
    """A potential model, such as LEARN, gives each wrapper a potential of its own."""

    def bind(self, progress: Trajectories) -> Potential:
        """Check that the model suits the env, and give a potential for this one wrapper."""


class _Shaping(Instructed):
    part_name = "shaping"

    def _use(self, potential: Potential | PotentialModel, gamma: float) -> None:
        if not 0 <= gamma <= 1:
            raise InputError(f"shaping needs a gamma from 0 to 1, not {gamma}")
        self.gamma = float(gamma)
        self._potential = (
            potential.bind(self.progress) if isinstance(potential, PotentialModel) else potential
        )
        if not callable(self._potential):
            raise InputError(f"the potential must be a LEARN model or a function, not {potential!r}")

    def _pay(self, moves: Moves) -> np.ndarray:
        return self.progress.shaping(self._potential(self.progress), moves.terminated, self.gamma)


class LanguageShaping(_Shaping, InstructedWrapper):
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
        super().__init__(env, potential=potential, scale=scale, gamma=gamma, instruction=instruction)
        self._use(potential, gamma)


class VectorLanguageShaping(_Shaping, InstructedVectorWrapper):
    """This is `LanguageShaping` for a vector env in any autoreset mode, with one potential call a step."""

    def __init__(
        self,
        env: VectorEnv,
        potential: Potential | PotentialModel,
        scale: float = 0.1,
        gamma: float = 0.99,
        instruction: Instruction = None,
    ) -> None:
        super().__init__(env, scale, instruction)
        self._use(potential, gamma)
