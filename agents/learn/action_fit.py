"""A fitted model's judgement of single actions, inside one guidance wrapper."""

from collections.abc import Callable

import numpy as np

from verbgym.agents.learn.network import FoldedRelatedness
from verbgym.agents.learn.symbols import SymbolReader
from verbgym.envs.jit import kernel
from verbgym.envs.text.vocabulary import PAD
from verbgym.wrappers.trajectories import Trajectories

Terms = Callable[[Trajectories], np.ndarray]
"""Gives what each episode's instruction, and any state, add to the classifier's first layer."""

_MOST_KEPT = 100_000


def _odds(potentials: np.ndarray) -> np.ndarray:
    """P(related) / P(unrelated), up to 1."""
    return (1 + potentials) / np.maximum(1 - potentials, 1 + potentials)


class ActionFit:
    """An action fits as well as its worst part, which LEARN judges as if it were a whole episode."""

    def __init__(self, folded: FoldedRelatedness, terms: Terms, parts: np.ndarray) -> None:
        simple = parts.any(axis=0)
        self._folded, self._terms, self._parts = folded, terms, parts[:, simple]
        self._probes = np.eye(len(parts), dtype=np.float32)[simple]
        self._known: dict[bytes, np.ndarray] = {}

    def __call__(self, progress: Trajectories) -> np.ndarray:
        if len(self._known) > _MOST_KEPT // 10:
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
        self._forget()

    def _forget(self) -> None:
        self._contexts: dict[bytes, int] = {}
        self._keys, self._fits = np.array([np.iinfo(np.int64).max]), np.zeros(1, np.float32)

    def __call__(self, progress: Trajectories) -> np.ndarray:
        if len(self._keys) > _MOST_KEPT:
            self._forget()
        commands, terms = progress.commands, self._terms(progress)
        assert commands is not None
        contexts = np.array([self._contexts.setdefault(row.tobytes(), len(self._contexts)) for row in terms])
        keys = _keys(commands, contexts, self._reader.kinds(progress.instructions))
        fits = _look_up(keys, self._keys, self._fits)
        if len(missing := np.flatnonzero(fits < 0)):
            new, first = np.unique(keys.flat[missing], return_index=True)
            slots, actions = np.unravel_index(missing[first], keys.shape)
            counts = np.zeros((len(new), progress.frequencies.shape[1]), np.float32)
            np.add.at(counts, (np.arange(len(new))[:, None], commands[slots, actions]), 1)
            counts[:, PAD] = 0
            shares = counts / counts.sum(axis=1, keepdims=True)
            inputs = self._reader.actions(shares, [progress.instructions[slot] for slot in slots])
            places, judged = self._keys.searchsorted(new), self._folded.potentials(inputs, terms[slots])
            self._keys = np.insert(self._keys, places, new)
            self._fits = np.insert(self._fits, places, _odds(judged))
            fits = _look_up(keys, self._keys, self._fits)
        return fits


@kernel
def _keys(commands: np.ndarray, contexts: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """(envs, actions): a hash of the context and the kinds of a command's symbols, or -1 for no command."""
    keys = np.full(commands.shape[:2], -1, np.int64)
    for slot in range(len(commands)):
        for action in range(commands.shape[1]):
            if commands[slot, action, 0] != PAD:
                key = np.int64(contexts[slot])
                for symbol in commands[slot, action]:
                    key = (key * 1_000_003 + kinds[slot, symbol]) & (2**62 - 1)
                keys[slot, action] = key
    return keys


@kernel
def _look_up(keys: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value of each key, 0 for no command, and -1 if it is not yet known."""
    found = np.zeros(keys.shape, np.float32)
    for slot in range(len(keys)):
        for action, key in enumerate(keys[slot]):
            if key >= 0:
                place = np.searchsorted(known, key)
                found[slot, action] = values[place] if known[place] == key else -1
    return found
