"""Cuts an instruction into clauses, and finds the entities that each is about."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

_WORD = re.compile(r"[^\W_]+(?:['\u2019-][^\W_]+)*")
_CONJUNCTIONS = ("and", "but")
_PAUSES, _STOPS = ",", ".;!?"


@dataclass
class Clause:
    """A run of words between marks of punctuation or conjunctions."""

    sentence: int
    words: list[str] = field(default_factory=list)
    """In lower case, and without the entities that it mentions."""
    entities: list[str] = field(default_factory=list)
    """Those that it mentions, or else those of the clause beside it that it completes."""
    is_open: bool = False
    """Whether it goes on after its last mention, up to a conjunction: `the box is for toys and`."""


def split_clauses(symbols: Sequence[str], entities: Collection[str]) -> list[Clause]:
    """Return the clauses of an instruction. There is always at least one.

    Example:
        >>> symbols = ["Put", "toys", "and", "books", "in", "the", "box", ",", "fruit", "on", "the", "shelf"]
        >>> [(" ".join(one.words), *one.entities) for one in split_clauses(symbols, {"box", "shelf"})]
        [('put toys', 'box'), ('books in the', 'box'), ('fruit on the', 'shelf')]
    """
    clauses = [Clause(0)]
    for symbol in symbols:
        last, words = clauses[-1], _WORD.findall(symbol.lower())
        if symbol in entities:
            last.entities.append(symbol)
            last.is_open = False
            continue
        joins, marks = symbol.lower() in _CONJUNCTIONS, set(symbol[-2:])
        if words and not joins:
            last.words += words
            last.is_open = True
        if joins or not marks.isdisjoint(_PAUSES + _STOPS):
            last.is_open &= joins
            clauses.append(Clause(last.sentence + (not marks.isdisjoint(_STOPS))))
    clauses = [clause for clause in clauses if clause.words or clause.entities] or [Clause(0)]
    for before, clause in pairwise(clauses):
        clause.entities = clause.entities or (before.entities if before.is_open else [])
    for after, clause in pairwise(reversed(clauses)):
        clause.entities = clause.entities or (after.entities if after.sentence == clause.sentence else [])
    for before, clause in pairwise(clauses):  # as in `the box is for toys, books and games`
        clause.entities = clause.entities or (before.entities if before.sentence == clause.sentence else [])
    return clauses
