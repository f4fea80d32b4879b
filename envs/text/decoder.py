"""From the rows of an observation back to strings, and from a string back to its row."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from verbgym.envs.text.tasks import TaskSet
from verbgym.envs.text.vocabulary import SharedTuple


def find_command(text: str, commands: Sequence[str]) -> int | None:
    """Return the index of the command that the env would run for `text`."""
    wanted = " ".join(text.lower().split())
    return next((i for i, command in enumerate(commands) if command.lower() == wanted), None)


class _Spelt(dict[bytes, Any]):
    """Spells a row when it is first met."""

    def __init__(self, spell: Callable[[tuple[int, ...]], Any]) -> None:
        self._spell = spell

    def __missing__(self, row: bytes) -> Any:
        self[row] = text = self._spell(struct.unpack(f"{len(row) // 2}h", row))
        return text


def _reader(width: int, spell: Callable[[tuple[int, ...]], Any]) -> Callable[[bytes], SharedTuple]:
    """A function from the bytes of unpadded int16 rows to their strings."""
    row, look_up = np.dtype((np.void, 2 * width)), _Spelt(spell).__getitem__

    @lru_cache(maxsize=64)  # many actions change nothing, or undo a recent one
    def read(rows: bytes) -> SharedTuple:
        return SharedTuple(map(look_up, np.frombuffer(rows, row).tolist()))

    return read


class Decoder:
    """The decoder turns rows of symbols back into strings, and remembers the recent ones."""

    def __init__(self, tasks: TaskSet, action_length: int) -> None:
        self._arguments = tasks, action_length
        vocabulary = tasks.vocabulary
        spelt = [tasks.spellings.get(symbol, symbol) for symbol in vocabulary]
        self.instruction = lru_cache(4096)(lambda row: vocabulary.join(np.frombuffer(row, np.int16).tolist()))
        self.triplets = _reader(3, lambda row: tuple(vocabulary[i] for i in row))
        self.actions = _reader(action_length, lambda row: " ".join(spelt[i] for i in row if i))

    def decode(self, obs: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """Return the `instruction`, `triplets` and `actions` of one observation, as in `info`."""
        instruction, triplets, actions = (
            np.asarray(obs[key], np.int16) for key in ("instruction", "triplets", "actions")
        )
        return {
            "instruction": self.instruction(instruction.tobytes()),
            "triplets": self.triplets(triplets[triplets[:, 0] != 0].tobytes()),
            "actions": self.actions(actions[actions[:, 0] != 0].tobytes()),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments
