"""Count-based exploration that an instruction guides: fitting actions are paid for reaching new states."""

from collections.abc import Callable, Sequence
from functools import lru_cache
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
from verbgym.wrappers.visits import BUCKETS, Visits, fingerprint

Fit = Callable[[Trajectories], Any]
"""Says how well each action suits each episode's instruction, from 0 to 1, as (envs, actions)."""

Cell = Callable[[Any], Any] | None

LEAST_FIT = 0.1
HEAD_START = 30.0
"""An action counts as if its cell had had `HEAD_START / fit³` visits, which real visits later outweigh."""
HALVING_REWARDS = 3
"""The bonus halves each time that the env has paid this many rewards of its own."""
EXTRA_PART = 0.4
"""The prior of a compound action is multiplied by this for each part beyond its first."""

_seed = lru_cache(maxsize=4096)(fingerprint)


@runtime_checkable
class FitModel(Protocol):
    """A fit model, such as LEARN, gives each wrapper a fit of its own."""

    def bind_fit(self, progress: Trajectories) -> Fit:
        """Check that the model suits the env, and give a fit for this one wrapper."""


class _Guidance(Instructed):
    part_name = "guidance"

    def _use(self, fit: Fit | FitModel, cell: Cell) -> None:
        self._fit = fit.bind_fit(self.progress) if isinstance(fit, FitModel) else fit
        if not callable(self._fit):
            raise InputError(f"the fit must be a LEARN model or a function, not {fit!r}")
        if not (cell is None or callable(cell)):
            raise InputError(f"the cell must be a function of an observation, not {cell!r}")
        size = len(self.progress.steps)
        self._cell, self._visits, self._rewarded = cell, Visits(size), 0
        self._simplicity = (
            1.0
            if self.progress.vocabulary
            else EXTRA_PART ** (self.progress.parts.sum(axis=1, dtype=np.float32) - 1)
        )
        self._head_starts = np.ones((size, self.progress.num_actions), np.float32)
        self._prior, self._cells = np.ones_like(self._head_starts), [0] * size

    def _pay(self, moves: Moves) -> np.ndarray:
        bonuses, self._cells = np.zeros(len(moves.actions)), self._find_cells(moves.info)
        going = (moves.moved & ~(moves.terminated | moves.truncated)).nonzero()[0].tolist()
        if new := self._visits.enter(going, self._cells):
            slots, counts = np.array(new).T
            bonuses[slots] = (
                counts.astype(np.float32) + self._head_starts[slots, moves.actions[slots]]
            ) ** -0.5
        self._rewarded += int(np.count_nonzero(moves.rewards > 0))
        return bonuses * 0.5 ** (self._rewarded / HALVING_REWARDS)

    def _look_ahead(self, info: dict[str, Any]) -> dict[str, np.ndarray]:
        progress = self.progress
        if beginning := (progress.steps == 0).nonzero()[0].tolist():
            for slot, cell in zip(beginning, self._find_cells(info, beginning), strict=True):
                self._cells[slot] = cell
                self._visits.begin(slot)
            self._visits.enter(beginning, self._cells)
        progress.commands = self._commands()
        fits = np.asarray(self._fit(progress), np.float32)
        if fits.shape != self._prior.shape or not (fits.min() >= 0 and fits.max() <= 1):
            raise InputError(f"the fit must give numbers from 0 to 1 in the shape {self._prior.shape}")
        self._head_starts = HEAD_START / np.maximum(fits, LEAST_FIT) ** 3
        counts = np.array([self._visits.counts.get(cell, 0) for cell in self._cells], np.float32)
        weights = self._simplicity / np.sqrt(counts[:, None] + self._head_starts)
        if progress.commands is not None:
            weights *= self._rows("action_mask")
        self._prior = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        return self._told()

    def _told(self) -> dict[str, np.ndarray]:
        return {"action_prior": self._prior}

    def _find_cells(self, info: dict[str, Any], slots: Sequence[int] | None = None) -> list[int]:
        progress, slots = self.progress, slots or range(len(self._cells))
        states: Any
        if self._cell is not None:
            observations = progress.observations()
            states = {slot: self._cell(observations[slot]) for slot in slots}
        elif "cell" in info:
            states = info["cell"] if isinstance(self, InstructedVectorWrapper) else [info["cell"]]
        else:
            states = progress.observations() if progress.vocabulary is None else self._rows("triplets")
        return [fingerprint(states[slot], _seed(progress.instructions[slot])) % BUCKETS for slot in slots]

    def get_shaping_state(self) -> dict[str, Any]:
        own: dict[str, Any] = {"head_starts": self._head_starts.copy(), "prior": self._prior.copy()}
        own |= {"cells": [*self._cells], "rewarded": self._rewarded}
        return super().get_shaping_state() | own | self._visits.get_state()

    def set_shaping_state(self, state: dict[str, Any]) -> None:
        super().set_shaping_state(state)
        self._head_starts, self._prior = state["head_starts"].copy(), state["prior"].copy()
        self._cells, self._rewarded = [*state["cells"]], state["rewarded"]
        self._visits.set_state(state)


class LanguageGuidance(_Guidance, InstructedWrapper):
    """This wrapper pays a bonus for reaching a new state with an action that fits the instruction.

    On an episode's first visit to a cell, the bonus is `scale / √(visits + 30 / fit³)`, where `visits` counts
    the steps spent in the cell so far. It halves with every three rewards that the env itself pays.
    `info["env_reward"]` keeps the reward without it, and `info["action_prior"]` is a distribution over the
    next actions toward which an agent may be regularised.

    Args:
        env: Any env with discrete actions.
        fit: A fitted LEARN model, or a function from a `Trajectories` to (envs, actions) numbers from 0 to 1.
        scale: The weight of the bonus.
        cell: A function of an observation, whose value says which states count as the same. The default is
            `info["cell"]`, a text env's graph, or else the whole observation.
        instruction: A text, or a function from an episode's first observation to one. By default it is a
            text env's own, `info["instruction"]` or `obs["mission"]`.

    Example:
        >>> def only_right(progress):
        ...     return [[0, 0, 1, 0]]
        >>> env = gym.make("FrozenLake-v1", is_slippery=False)
        >>> env = LanguageGuidance(env, only_right, scale=1, instruction="go right")
        >>> _ = env.reset(seed=0)
        >>> [round(env.step(action)[1], 2) for action in (2, 0, 2, 0, 1)]  # to and fro twice, and then down
        [0.18, 0.0, 0.0, 0.0, 0.01]
    """

    def __init__(
        self,
        env: gym.Env,
        fit: Fit | FitModel,
        scale: float = 0.2,
        cell: Cell = None,
        instruction: Instruction = None,
    ) -> None:
        super().__init__(env, fit=fit, scale=scale, cell=cell, instruction=instruction)
        self._use(fit, cell)


class VectorLanguageGuidance(_Guidance, InstructedVectorWrapper):
    """This is `LanguageGuidance` for a vector env in any autoreset mode. Its envs share their counts."""

    def __init__(
        self,
        env: VectorEnv,
        fit: Fit | FitModel,
        scale: float = 0.2,
        cell: Cell = None,
        instruction: Instruction = None,
    ) -> None:
        super().__init__(env, scale, instruction)
        self._use(fit, cell)
