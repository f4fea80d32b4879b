"""What a potential or a fit sees of the running episodes, and the arithmetic of the shaping."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from verbgym.envs.errors import InputError
from verbgym.envs.jit import kernel
from verbgym.envs.text.decoder import find_command
from verbgym.envs.text.vocabulary import PAD, Vocabulary

NOTHING = -1
"""Among the things to count, a gap."""
_SNAPSHOT = ("frequencies", "instructions", "steps", "memory", "_counts", "_potentials")


class Trajectories:
    """This holds the episodes so far, with a row for each env. The wrapper changes it on every step.

    Attributes:
        frequencies: (envs, actions) float32, each action's share of the episode. On a text env it is
            (envs, symbols), each symbol's share of the commands that were run.
        instructions: The instruction of each episode.
        steps: (envs,), how long each episode is. The potential of a row with 0 is ignored.
        observations: A function that gives each episode's latest observation, in a list.
        commands: On a text env, `obs["actions"]` with a row for each env. Only guidance sets it.
        vocabulary: The symbols of a text env, or else None.
        env: The env inside the wrapper.
        memory: Where a potential may keep arrays between steps, so that snapshots hold them.
    """

    observations: Callable[[], Sequence[Any]]
    commands: np.ndarray | None = None

    def __init__(self, env: Env | VectorEnv) -> None:
        self.env = env
        if isinstance(env, VectorEnv):
            size, actions, observations = env.num_envs, env.single_action_space, env.single_observation_space
        else:
            size, actions, observations = 1, env.action_space, env.observation_space
        if not isinstance(actions, spaces.Discrete):
            raise InputError(f"shaping needs a Discrete action space, not {actions}")
        is_text = isinstance(observations, spaces.Dict) and {"actions", "triplets"} <= observations.keys()
        self.vocabulary: Vocabulary | None = ask(env, "vocabulary", [0])[0] if is_text else None
        self.num_actions = int(actions.n)
        self.frequencies = np.zeros((size, len(self.vocabulary or range(actions.n))), np.float32)
        self.instructions = [""] * size
        self.steps = np.zeros(size, np.int64)
        self.memory: dict[str, np.ndarray] = {}
        self._first_action = int(actions.start)
        self._counts = np.zeros_like(self.frequencies)
        self._potentials = np.zeros(size)

    @cached_property
    def parts(self) -> np.ndarray:
        """Return which simple actions each action is made of, from the env's `metadata["action_parts"]`."""
        stated = self.env.metadata.get("action_parts", ())
        if len(stated) != self.num_actions:  # or a wrapper has numbered the actions anew
            return np.eye(self.num_actions, dtype=bool)
        return np.array([np.isin(np.arange(self.num_actions), own) for own in stated])

    def begin(self, slot: int, instruction: str) -> None:
        """Start a new episode with this instruction in one row."""
        if not isinstance(instruction, str) or not instruction.strip():
            raise InputError(f"the instruction is empty or not text: {instruction!r}")
        self.instructions[slot] = instruction
        self.frequencies[slot] = self._counts[slot] = self.steps[slot] = self._potentials[slot] = 0

    def get_state(self) -> dict[str, Any]:
        """Return a copy of all the rows."""
        return {name: copy.deepcopy(getattr(self, name)) for name in _SNAPSHOT}

    def check_state(self, state: dict[str, Any]) -> None:
        """Raise an `InputError` if the state comes from other envs or another potential."""
        if (
            state["frequencies"].shape != self.frequencies.shape
            or self.memory.keys() - state["memory"].keys()
        ):
            raise InputError("this snapshot comes from shaping with other envs or another potential")

    def set_state(self, state: dict[str, Any]) -> None:
        """Go back to what `get_state` returned."""
        vars(self).update(copy.deepcopy({name: state[name] for name in _SNAPSHOT}))

    def indices(self, actions: Any, commands: np.ndarray | None) -> np.ndarray:
        """Return each env's action as a number from 0, or `NOTHING`. `commands` is `obs["actions"]`."""
        if commands is not None and not (isinstance(actions, np.ndarray) and actions.dtype.kind in "iu"):
            actions = [self._find(*pair) for pair in zip(actions, commands, strict=False)]
        indices = np.array(actions, np.int64).ravel()
        return indices - self._first_action if self._first_action else indices

    def countable(self, indices: np.ndarray, commands: np.ndarray | None) -> np.ndarray:
        """Return what each of those actions adds to the counts, as (envs, K)."""
        return indices[:, None] if commands is None else _symbols(indices, commands)

    def _find(self, action: Any, commands: np.ndarray) -> int:
        if not isinstance(action, str):
            return action
        assert self.vocabulary is not None
        spelt = [self.vocabulary.join(row) for row in commands[commands[:, 0] != PAD].tolist()]
        index = find_command(action, spelt)
        return NOTHING if index is None else index

    def advance(self, counted: np.ndarray, moved: np.ndarray) -> None:
        """Count one more step, with what `countable` gave, in each env that has `moved`."""
        _count(counted, moved, self._counts, self.frequencies, self.steps)

    def shaping(self, potentials: Any, terminated: np.ndarray, gamma: float) -> np.ndarray:
        """Return γ·φ' − φ, where φ is 0 at the start of an episode and after its termination."""
        potentials = np.asarray(potentials, np.float64)
        if potentials.shape != self.steps.shape:
            raise InputError(f"the potential must have shape {self.steps.shape}, not {potentials.shape}")
        return _difference(potentials, self._potentials, self.steps, terminated, gamma)


def ask(env: Env | VectorEnv, name: str, slots: Sequence[int]) -> list[Any]:
    """Return an attribute of some of the env's members or, for a method, its result."""
    inner = env.unwrapped
    if isinstance(inner, AsyncVectorEnv):
        answers = inner.call(name)
        return [answers[slot] for slot in slots]
    members = inner.envs if isinstance(inner, SyncVectorEnv) else [inner]
    values = [getattr(members[slot].unwrapped, name) for slot in slots]
    return [value() if callable(value) else value for value in values]


def stated_instruction(obs: Any, from_info: Any) -> str | None:
    """Return the text of one env's `info["instruction"]`, or else of its `obs["mission"]`, if it has any."""
    candidates = from_info, obs.get("mission") if isinstance(obs, Mapping) else None
    return next((text for text in candidates if isinstance(text, str)), None)


@kernel
def _symbols(actions: np.ndarray, commands: np.ndarray) -> np.ndarray:
    symbols = np.full((len(commands), commands.shape[2]), NOTHING, np.int64)
    for slot, action in enumerate(actions[: len(commands)]):
        if 0 <= action < commands.shape[1]:
            for place, symbol in enumerate(commands[slot, action]):
                if symbol != PAD:
                    symbols[slot, place] = symbol
    return symbols


@kernel(boundscheck=True)
def _count(
    counted: np.ndarray, moved: np.ndarray, counts: np.ndarray, frequencies: np.ndarray, steps: np.ndarray
) -> None:
    for slot in range(len(steps)):
        if moved[slot]:
            steps[slot] += 1
            for index in counted[slot]:
                if index >= 0:
                    counts[slot, index] += 1
            _normalise(counts[slot], frequencies[slot])


@kernel(fastmath={"reassoc"}, error_model="numpy")  # so that both loops are vectorised
def _normalise(counts: np.ndarray, shares: np.ndarray) -> None:
    total = np.float32(0)
    for index in range(len(counts)):
        total += counts[index]
    total = max(total, np.float32(1))
    for index in range(len(counts)):
        shares[index] = counts[index] / total


@kernel
def _difference(
    potentials: np.ndarray, previous: np.ndarray, steps: np.ndarray, terminated: np.ndarray, gamma: float
) -> np.ndarray:
    shaping = np.empty(len(steps))
    for slot in range(len(steps)):
        potential = 0.0 if terminated[slot] or steps[slot] == 0 else potentials[slot]
        if not np.isfinite(potential):
            raise InputError("the potential is not a finite number")
        shaping[slot] = gamma * potential - previous[slot]
        previous[slot] = potential
    return shaping
