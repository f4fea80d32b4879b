"""A fitted model's judgement of single actions, inside one guidance wrapper."""

from collections.abc import Callable

import numpy as np

from verbgym.agents.learn.network import FoldedRelatedness
from verbgym.agents.learn.symbols import SymbolReader
from verbgym.envs.jit import kernel
from verbgym.envs.text.vocabulary import PAD
from verbgym.wrappers.guidance import Fit
from verbgym.wrappers.trajectories import Trajectories

Terms = Callable[[Trajectories], np.ndarray]
"""Gives what each episode's instruction, and any state, add to the classifier's first layer."""

_MOST_KEPT, _TABLE = 10_000, 1 << 18
_MIXER = 0x5851F42D4C957F2D


def _odds(potentials: np.ndarray) -> np.ndarray:
    """P(related) / P(unrelated), up to 1."""
    return (1 + potentials) / np.maximum(1 - potentials, 1 + potentials)


def beside_the_best(fit: Fit, progress: Trajectories) -> np.ndarray:
    """Scale the fits so that the best is 1. In a state unlike its clips, LEARN finds them all unrelated."""
    fits = fit(progress)
    return fits / np.maximum(fits.max(axis=1, keepdims=True), 1e-30)


class ActionFit:
    """An action fits as well as its worst part, which LEARN judges as if it were a whole episode."""

    def __init__(self, folded: FoldedRelatedness, terms: Terms, parts: np.ndarray) -> None:
        simple = parts.any(axis=0)
        self._folded, self._terms, self._parts = folded, terms, parts[:, simple]
        self._probes = np.eye(len(parts), dtype=np.float32)[simple]
        self._known: dict[bytes, np.ndarray] = {}

    def __call__(self, progress: Trajectories) -> np.ndarray:
        if len(self._known) > _MOST_KEPT:
            self._known.clear()
        return np.array([self._judge(terms) for terms in self._terms(progress)])

    def _judge(self, terms: np.ndarray) -> np.ndarray:
        if (key := terms.tobytes()) not in self._known:
            fits = _odds(self._folded.potentials(self._probes, terms[None]))
            self._known[key] = np.where(self._parts, fits, 1).min(axis=1)
        return self._known[key]


class CommandFit:
    """On a text env, LEARN judges each available command. Those that it cannot tell apart are judged once."""

    def __init__(self, folded: FoldedRelatedness, terms: Terms, reader: SymbolReader) -> None:
        self._folded, self._terms, self._reader = folded, terms, reader
        self._keys, self._fits = np.full(_TABLE, -1), np.zeros(_TABLE, np.float32)
        """A hash table, in which a new key displaces an old one."""

    def __call__(self, progress: Trajectories) -> np.ndarray:
        commands, terms, reader = progress.commands, self._terms(progress), self._reader
        assert commands is not None
        names = reader.is_name, reader.mentioned(progress.instructions)
        fits, missing = _look_up(commands, terms.view(np.int32), *names, self._keys, self._fits)
        if len(missing):
            new, first, again = np.unique(missing[:, 2], return_index=True, return_inverse=True)
            slots, actions, _ = missing[first].T
            counts = np.zeros((len(new), len(reader.is_name)), np.float32)
            np.add.at(counts, (np.arange(len(new))[:, None], commands[slots, actions]), 1)
            counts[:, PAD] = 0
            shares = counts / counts.sum(axis=1, keepdims=True)
            inputs = reader.actions(shares, [progress.instructions[slot] for slot in slots])
            judged = _odds(self._folded.potentials(inputs, terms[slots]))
            self._keys[new % _TABLE], self._fits[new % _TABLE] = new, judged
            fits[missing[:, 0], missing[:, 1]] = judged[again]
        return fits


@kernel
def _look_up(
    commands: np.ndarray,
    contexts: np.ndarray,
    is_name: np.ndarray,
    mentioned: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fits that are known, and the slot, the action and the key of each that is not.

    A key is a hash of the context and the command, in which a name counts only as mentioned or not.
    """
    fits, count = np.zeros(commands.shape[:2], np.float32), 0
    missing = np.empty((fits.size, 3), np.int64)
    for slot in range(len(commands)):
        context = 0
        for number in contexts[slot]:
            context = context * _MIXER + number
        for action in range(commands.shape[1]):
            if commands[slot, action, 0] == PAD:
                continue
            key = context
            for symbol in commands[slot, action]:
                if symbol != PAD:
                    key = key * _MIXER + (mentioned[slot, symbol] if is_name[symbol] else symbol + 2)
            key = (key * _MIXER >> 16) & (2**48 - 1)
            if keys[key % _TABLE] == key:
                fits[slot, action] = values[key % _TABLE]
            else:
                missing[count], count = (slot, action, key), count + 1
    return fits, missing[:count]
