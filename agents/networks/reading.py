"""Frozen vectors for names, words and clauses, and how near each name is to each clause."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from verbgym.agents.networks.clauses import Clause, split_clauses
from verbgym.envs.sharing import shared
from verbgym.envs.text.vocabulary import Vocabulary

CLAUSE_COSINE, WORD_COSINE, ABOUT = range(3)
_MOST_READINGS = 20_000
_ORDINARY = (
    *("the", "it", "things", "table", "open the door", "put it there", "a small red box", "food", "water"),
    *("walk", "cut", "some of them", "knife", "paper", "animal", "shirt", "make it warm", "other"),
)
"""The mean of their vectors stands for what all texts have in common."""


class Reading(NamedTuple):
    """What is known of B instructions with up to C clauses each, beside graphs with up to E entities."""

    name_vectors: Any  # (distinct names, the LM's width)
    clause_vectors: Any  # (distinct clauses, the LM's width)
    exact_vectors: Any  # the same, but never blurred
    names: Any  # (B, E): rows of `name_vectors`
    clauses: Any  # (B, C): rows of `clause_vectors`
    sentences: Any  # (B, C): the number of each clause's sentence, from 1; 0 pads
    pairs: Any  # (B, E, C, 3): a name's cosines with a clause and its nearest word; and `ABOUT`
    nodes: Any  # (B, E): each entity's node in the batch
    slots: Any  # (nodes,): each node's place in (B × E)

    def blurred(self, noise: float, rng: np.random.Generator) -> Self:
        """Add noise shaped like the differences between texts, so that no wording is learnt by heart."""

        def blur(vectors: np.ndarray) -> np.ndarray:
            return vectors + noise * (rng.permutation(vectors) - rng.permutation(vectors))

        pairs = self.pairs.copy()
        pairs[..., :ABOUT] *= 1 + noise / 2 * rng.standard_normal(pairs[..., :ABOUT].shape, np.float32)
        return self._replace(
            name_vectors=blur(self.name_vectors), clause_vectors=blur(self.clause_vectors), pairs=pairs
        )


class Vectors:
    """Unit vectors of strings, each of which is read once."""

    def __init__(self, source: str, model: str) -> None:
        from verbgym.wrappers.language_model import LanguageModel

        lm = LanguageModel(model)
        self.read: Callable[[Sequence[str]], np.ndarray] = self._draw
        if source == "lm":
            self.read = partial(_centred, lm.unit_vectors, lm.unit_vectors(_ORDINARY).mean(axis=0))
        self.rows: dict[str, int] = {}
        self.table = np.empty((0, lm.width), np.float32)

    def _draw(self, texts: Sequence[str]) -> np.ndarray:
        """The control: each word has a random vector, and a text has the sum of its words'."""
        sums = np.zeros((len(texts), self.table.shape[1]), np.float32)
        for total, text in zip(sums, texts, strict=True):
            for word in text.split() or [""]:
                total += np.random.default_rng(zlib.crc32(word.encode())).standard_normal(len(total))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def number(self, texts: Sequence[str]) -> np.ndarray:
        """Return the row of `table` for each text."""
        if new := [text for text in dict.fromkeys(texts) if text not in self.rows]:
            known, vectors = len(self.rows), self.read(new)
            if known + len(new) > len(self.table):
                self.table = np.resize(self.table, (2 * (known + len(new)), vectors.shape[1]))
            self.table[known : known + len(new)] = vectors
            self.rows |= {text: known + i for i, text in enumerate(new)}
        return np.array([self.rows[text] for text in texts], np.int64)


class Reader:
    """Reads each instruction beside the names of a graph's entities.

    Args:
        source: `lm`, or `random` for vectors of the same shape that know nothing.
        model: The language model's name or folder.
        noise: How much an update blurs its reading.
    """

    def __init__(self, vocabulary: Vocabulary, source: str, model: str, noise: float = 0.0) -> None:
        self.vocabulary, self.vectors, self.noise = vocabulary, shared(Vectors, source, model), noise
        self.width = self.vectors.table.shape[1]
        self._known: dict[tuple[bytes, bytes], tuple[np.ndarray, ...]] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A network and its target copy share one reader."""
        return self

    def read(self, instructions: np.ndarray, symbols: np.ndarray, owners: np.ndarray) -> Reading:
        """Read (B, L) instructions, given the symbol of each node and the observation that it belongs to."""
        order, counts = np.lexsort((symbols, owners)), np.bincount(owners, minlength=len(instructions))
        in_order = symbols[order].astype(np.int16)
        spans = pairwise([0, *counts.cumsum().tolist()])
        keys = [
            (text.tobytes(), in_order[a:b].tobytes())
            for text, (a, b) in zip(instructions, spans, strict=True)
        ]
        if len(self._known) > _MOST_READINGS:
            self._known.clear()
        self._learn([key for key in dict.fromkeys(keys) if key not in self._known])
        found = [self._known[key] for key in keys]

        lengths = np.array([len(own[1]) for own in found])
        is_entity, is_clause = (np.arange(n.max()) < n[:, None] for n in (counts, lengths))
        pairs = np.zeros((*is_entity.shape, is_clause.shape[1], 3), np.float32)
        names, clauses, sentences, flat_pairs = map(np.concatenate, zip(*found, strict=True))
        pairs[is_entity[:, :, None] & is_clause[:, None, :]] = flat_pairs
        (name_rows, names), (clause_rows, clauses) = (
            np.unique(x, return_inverse=True) for x in (names, clauses)
        )
        slots = np.empty(len(order), np.int64)
        slots[order] = np.flatnonzero(is_entity)
        clause_vectors = self.vectors.table[clause_rows]
        return Reading(
            self.vectors.table[name_rows],
            clause_vectors,
            clause_vectors,
            _spread(names, is_entity),
            _spread(clauses, is_clause),
            _spread(sentences, is_clause),
            pairs,
            _spread(order, is_entity),
            slots,
        )

    def _learn(self, keys: list[tuple[bytes, bytes]]) -> None:
        parsed, texts = [], []
        for key in keys:
            text, names = ([self.vocabulary[i] for i in np.frombuffer(part, np.int16) if i] for part in key)
            parsed.append((names, clauses := split_clauses(text, set(names))))
            texts += [*map(_spelt, names), *(one for own in clauses for one in _texts_of(own))]
        self.vectors.number(texts)  # the LM is far quicker on many strings at once
        self._known |= {key: self._compare(*own) for key, own in zip(keys, parsed, strict=True)}

    def _compare(self, names: list[str], clauses: list[Clause]) -> tuple[np.ndarray, ...]:
        name_rows = self.vectors.number([*map(_spelt, names)])
        rows = [self.vectors.number(_texts_of(clause)) for clause in clauses]
        table, pairs = self.vectors.table, np.empty((len(names), len(clauses), 3), np.float32)
        for c, (clause, own) in enumerate(zip(clauses, rows, strict=True)):
            cosines = table[name_rows] @ table[own].T
            pairs[:, c, CLAUSE_COSINE], pairs[:, c, WORD_COSINE] = cosines[:, 0], cosines[:, 1:].max(axis=1)
            pairs[:, c, ABOUT] = [name in clause.entities for name in names]
        sentences = np.array([clause.sentence + 1 for clause in clauses])
        return name_rows, np.array([own[0] for own in rows]), sentences, pairs.reshape(-1, 3)


def _centred(
    read: Callable[[Sequence[str]], np.ndarray], mean: np.ndarray, texts: Sequence[str]
) -> np.ndarray:
    """Without the mean, some models' cosines all lie near 1."""
    vectors = read(texts) - mean
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _texts_of(clause: Clause) -> list[str]:
    """The clause, and then each of its words."""
    return [" ".join(clause.words), *(clause.words or [""])]


def _spelt(name: str) -> str:
    """An id such as the number in `waterglass-282` means nothing."""
    return name.lower().rstrip("0123456789").removesuffix("-") or name


def _spread(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    grid = np.zeros(mask.shape, np.int64)
    grid[mask] = values
    return grid
