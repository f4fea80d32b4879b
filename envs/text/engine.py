"""A batch of running episodes with their current observations. Both envs are thin adapters over it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from verbgym.envs.errors import InputError
from verbgym.envs.snapshots import Snapshot
from verbgym.envs.text.domain import Domain
from verbgym.envs.text.kernels import EPISODE, LOOK, SKIP, begin_episodes, compile_step, copy_rows
from verbgym.envs.text.sight import Sight
from verbgym.envs.text.tasks import TaskSet

Observation = dict[str, np.ndarray]


class Engine(ABC):
    """An engine keeps the books of some episodes, in the same way whoever applies the rules."""

    worlds: Any
    _kernel: Callable[..., None]

    def __init__(self, domain: Domain, tasks: TaskSet, size: int, partial: bool = False) -> None:
        self.domain, self.tasks = domain, tasks
        self.sight = Sight(domain, tasks, size) if partial else None
        self.episodes = np.zeros(size, EPISODE)
        self.instructions = np.zeros((size, tasks.instructions.shape[1]), np.int16)
        self.triplets = np.zeros((size, tasks.max_triplets, 3), np.int16)
        self.actions = np.zeros((size, tasks.max_actions, domain.action_length), np.int16)
        self.masks = np.zeros((size, tasks.max_actions), np.int8)
        self._make_views()

    def _make_views(self) -> None:
        """NumPy is slow to make a view, and to copy records."""
        self._numbers = self.episodes.view(np.int32)
        self.first_rows = self.instructions[0], self.triplets[0], self.actions[0], self.masks[0]

    def step(self, choices: np.ndarray) -> None:
        """Take one action index, or SKIP, in each episode."""
        self._kernel(self.worlds, self.episodes, choices, self.triplets, self.actions, self.masks)
        if self.sight:
            self.sight.narrow(
                choices, self.episodes, self.triplets, self.actions, self.masks, self.instructions
            )

    def start(self, tasks: np.ndarray, choices: np.ndarray | None = None) -> None:
        """Begin the given task, or SKIP, in each slot. The skipped slots take `choices`, if given."""
        choices = np.array([SKIP] * len(tasks)) if choices is None else choices
        self._load_worlds(tasks)
        copy_rows(self.tasks.instructions, tasks, self.instructions)
        begin_episodes(tasks, self.episodes, choices)
        self.step(choices)

    def observe(self, slots: int | slice) -> Observation:
        """Return a copy of the observation of these slots."""
        return {
            "instruction": self.instructions[slots].copy(),
            "triplets": self.triplets[slots].copy(),
            "actions": self.actions[slots].copy(),
            "action_mask": self.masks[slots].copy(),
        }

    def prose(self, slot: int) -> str:
        """Give the text that the game itself last printed. Only an upstream engine may have any."""
        return ""

    def observe_all(self, slot: int) -> Observation:
        """Give one episode's observation with the whole world in it, whatever the agent has seen."""
        obs = self.observe(slot)
        if self.sight:
            own, rows = (
                slice(slot, slot + 1),
                (obs[key][None] for key in ("triplets", "actions", "action_mask")),
            )
            self._kernel(self.worlds[own], self.episodes[own].copy(), np.array([LOOK]), *rows)
        return obs

    def get_state(self) -> Snapshot:
        """Return a copy of every episode's state."""
        return ({"sight": self.sight.marks.copy()} if self.sight else {}) | {
            "tasks": self.tasks.fingerprint,
            "episodes": self._numbers.copy(),
            "worlds": self._save_worlds(),
        }

    def check_state(self, state: Snapshot) -> None:
        """Raise an `InputError` if the state comes from an engine that is unlike this one."""
        if "tasks" in state and ("sight" in state) != bool(self.sight):
            raise InputError("this snapshot comes from an env with another observability")
        if state.get("tasks") != self.tasks.fingerprint or state["episodes"].nbytes != self.episodes.nbytes:
            raise InputError("this snapshot comes from an env with other tasks or another number of envs")
        if isinstance(state["worlds"], np.ndarray) != isinstance(self.worlds, np.ndarray):
            raise InputError("this snapshot comes from an env with another backend")

    def set_state(self, state: Snapshot) -> None:
        """Go back to what `get_state` returned."""
        self._numbers[:] = state["episodes"]
        tasks = self.episodes["task"]
        self._restore_worlds(tasks, state["worlds"])
        if self.sight:
            self.sight.marks[:] = state["sight"]
        self.tasks.instructions.take(tasks, axis=0, out=self.instructions)
        for written in (self.triplets, self.actions, self.masks, self.episodes["actions"]):
            written.fill(0)
        self.step(np.array([LOOK] * len(tasks)))

    @abstractmethod
    def _load_worlds(self, tasks: np.ndarray) -> None: ...

    @abstractmethod
    def _save_worlds(self) -> Any: ...

    @abstractmethod
    def _restore_worlds(self, tasks: np.ndarray, saved: Any) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Release whatever the engine holds."""


class FastEngine(Engine):
    """This engine plays the domain's compiled rules."""

    def __init__(self, domain: Domain, tasks: TaskSet, size: int, partial: bool = False) -> None:
        super().__init__(domain, tasks, size, partial)
        self.worlds = np.zeros((size, tasks.starts.shape[1]), tasks.starts.dtype)
        self._bind()

    def _bind(self) -> None:
        """Make what a pickle cannot keep: views of other arrays, and a kernel that is compiled already."""
        self._kernel = compile_step(self.domain.rules)
        self._start_bytes, self._world_bytes = self.tasks.starts.view(np.uint8), self.worlds.view(np.uint8)

    def _load_worlds(self, tasks: np.ndarray) -> None:
        copy_rows(self._start_bytes, tasks, self._world_bytes)

    def _save_worlds(self) -> np.ndarray:
        return self._world_bytes.copy()

    def _restore_worlds(self, tasks: np.ndarray, saved: Any) -> None:
        self._world_bytes[:] = saved

    def close(self) -> None:
        """There is nothing to release."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_views()
        self._bind()
