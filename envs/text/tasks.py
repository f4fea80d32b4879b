"""A domain's tasks, in the arrays that the engine plays."""

import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from verbgym.envs.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Task:
    """A task is the first state of an episode, with its instruction and the points for a win."""

    start: np.ndarray
    """(entities,) records of the domain's dtype: the world on the first step. An all-zero record pads."""
    instruction: Sequence[str]
    """The instruction's symbols."""
    max_score: int
    max_triplets: int
    """No reachable state has more triplets."""
    max_actions: int
    """No reachable state has more actions."""
    source: Any
    """What the task was made from. The domain's expert and upstream player read it."""
    key: str = ""
    """The task's `content_key`, equal for equal tasks whatever their files, splits and vocabularies. If tasks
    share a world, it is the world's key, a slash, and that of the rest."""


def content_key(*parts: Any) -> str:
    """Digest the plain data that defines a task. The order of a dict's keys makes no difference."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=12).hexdigest()


@dataclass(frozen=True, eq=False)
class TaskSet:
    """A task set is one split. It never changes, so envs share it.

    Its shapes and vocabulary cover the sibling splits too.
    """

    tasks: Sequence[Task]
    vocabulary: Vocabulary
    starts: np.ndarray  # (tasks, entities) records
    instructions: np.ndarray  # (tasks, L) int16
    max_scores: np.ndarray  # (tasks,) float64
    max_triplets: int
    max_actions: int
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Symbols that commands spell in another letter case."""
    why_empty: str = ""
    """If the split has no tasks, what to tell a user who asks for it."""

    @cached_property
    def fingerprint(self) -> int:
        """Return a digest of these tasks, so that a snapshot is never restored into the wrong game."""
        fields = [self.starts[name] for name in self.starts.dtype.names or ()]  # not the bytes between them
        arrays = b"".join(array.tobytes() for array in [*fields, self.instructions])
        return zlib.crc32(arrays + repr(self.vocabulary).encode())

    def __len__(self) -> int:
        return len(self.tasks)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def pack_splits(
    splits: Mapping[str, Sequence[Task]],
    vocabulary: Vocabulary,
    spellings: Mapping[str, str] | None = None,
    absent: Mapping[str, str] | None = None,
) -> dict[str, TaskSet]:
    """Pad the tasks of all splits to common shapes. `absent` names the splits that do not exist, and why."""
    everything = [task for tasks in splits.values() for task in tasks]
    entities = max(len(task.start) for task in everything)
    length = max(len(task.instruction) for task in everything)

    def pack(tasks: Sequence[Task], why_empty: str = "") -> TaskSet:
        starts = np.zeros((len(tasks), entities), everything[0].start.dtype)
        instructions = np.zeros((len(tasks), length), np.int16)
        for task, start, instruction in zip(tasks, starts, instructions, strict=True):
            start[: len(task.start)] = task.start
            instruction[: len(task.instruction)] = [vocabulary.ids[symbol] for symbol in task.instruction]
        return TaskSet(
            tasks=tasks,
            vocabulary=vocabulary,
            starts=starts,
            instructions=instructions,
            max_scores=np.array([task.max_score for task in tasks], np.float64),
            max_triplets=max(task.max_triplets for task in everything),
            max_actions=max(task.max_actions for task in everything),
            spellings=spellings or {},
            why_empty=why_empty,
        )

    packed = {split: pack(tasks) for split, tasks in splits.items()}
    return packed | {split: pack([], why) for split, why in (absent or {}).items()}
