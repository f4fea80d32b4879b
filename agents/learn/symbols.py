"""LEARN's inputs on a text env.

It is fitted on few tasks and used on others, whose things have other names. So a name counts only as
mentioned by the instruction or not, and only the words that recur across tasks count as themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from verbgym.agents.learn.clips import Clips
from verbgym.envs.text.vocabulary import AGENT, PAD, STATE_RELATION, Vocabulary, split_symbols

_OFTEN_USED, _MOSTLY_OFFERED = 0.25, 0.75  # shares of the tasks: by the expert, and among random commands
_ROLES = 3  # of a triplet's subject or object: nothing special, the agent, or mentioned


@dataclass(frozen=True)
class Symbols:
    """These are the symbols that a model counts. They are words and not ids, to suit any vocabulary."""

    commands: Sequence[str]
    """The symbols that recur in commands: verbs, tools, furniture."""
    facts: Sequence[str]
    """The relations and states of the graph. There are none without the state extension."""

    @classmethod
    def find(cls, clips: Clips, vocabulary: Vocabulary) -> Self:
        """Choose the symbols that recur in these clips and are not names."""
        assert clips.decoys is not None
        used, offered = clips.totals[:, -1] > 0, clips.decoys[:, :, -1].any(axis=1)
        common = (used.mean(axis=0) >= _OFTEN_USED) | (offered.mean(axis=0) >= _MOSTLY_OFFERED)
        mentioned = np.stack([_mentions(sentence, vocabulary) for sentence in clips.sentences])
        # A symbol that is now mentioned and now not is a name, however common.
        recurring = np.flatnonzero(common & (mentioned.all(axis=0) | ~mentioned.any(axis=0)))
        facts = () if clips.states is None else np.unique(_facts(clips.states, vocabulary))
        return cls([vocabulary[i] for i in recurring], [vocabulary[i] for i in facts if i != PAD])

    @property
    def action_width(self) -> int:
        """Return the size of the model's input for the actions."""
        return len(self.commands) + 3

    @property
    def state_width(self) -> int:
        """Return the size of the model's input for the graph."""
        return _ROLES**2 * len(self.facts)


class SymbolReader:
    """A reader computes the model's inputs from the ids of one vocabulary."""

    def __init__(self, symbols: Symbols, vocabulary: Vocabulary) -> None:
        self._symbols, self._vocabulary = symbols, vocabulary
        # A word that this vocabulary lacks reads the padding, whose frequency is 0.
        self._commands = np.array([vocabulary.ids.get(word, PAD) for word in symbols.commands], np.int64)
        self.is_name = ~np.isin(np.arange(len(vocabulary)), self._commands)
        places = {word: i for i, word in enumerate(symbols.facts)}
        self._facts = np.array([places.get(word, -1) for word in vocabulary])
        self._mentions = lru_cache(maxsize=4096)(lambda text: _mentions(text, vocabulary))

    def actions(self, frequencies: np.ndarray, instructions: Sequence[str]) -> np.ndarray:
        """Return the frequencies of recurring symbols, mentioned names and others, and the mentions met."""
        mentioned, names = self.mentioned(instructions), frequencies * self.is_name
        linked = names * mentioned
        links = linked.sum(axis=1), (names - linked).sum(axis=1), np.count_nonzero(linked, axis=1)
        return np.column_stack([frequencies[:, self._commands], *links]).astype(np.float32)

    def graphs(self, triplets: np.ndarray, instructions: Sequence[str]) -> np.ndarray:
        """Return which relations and states the agent and the mentioned things have in (B, T, 3)."""
        roles = 2 * self.mentioned(instructions).astype(np.int8)
        roles[:, AGENT] = 1
        rows = np.arange(len(triplets))[:, None]
        pairs = _ROLES * roles[rows, triplets[..., 0]] + roles[rows, triplets[..., 1]]
        facts = self._facts[_facts(triplets, self._vocabulary)]
        found = (pairs > 0) & (facts >= 0)
        present = np.zeros((len(triplets), _ROLES**2, len(self._symbols.facts)), np.float32)
        present[found.nonzero()[0], pairs[found], facts[found]] = 1
        return present.reshape(len(triplets), -1)

    def mentioned(self, instructions: Sequence[str]) -> np.ndarray:
        """Return (B, symbols): which symbols each instruction has."""
        return np.array([self._mentions(instruction) for instruction in instructions])

    def __reduce__(self) -> tuple[type, tuple[Symbols, Vocabulary]]:
        return type(self), (self._symbols, self._vocabulary)


def _mentions(instruction: str, vocabulary: Vocabulary) -> np.ndarray:
    mentioned = np.zeros(len(vocabulary), bool)
    mentioned[[vocabulary.ids.get(symbol, PAD) for symbol in split_symbols(instruction, vocabulary)]] = True
    mentioned[PAD] = False
    return mentioned


def _facts(triplets: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """What each triplet says: its state, or else its relation."""
    return np.where(triplets[..., 2] == vocabulary.ids[STATE_RELATION], triplets[..., 1], triplets[..., 2])
