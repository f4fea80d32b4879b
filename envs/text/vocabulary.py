"""Symbols: the strings behind the integers of an observation."""

import json
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from verbgym.envs.errors import InputError
from verbgym.envs.files import printable

PAD = 0
AGENT = 1
"""In every domain, the symbol of the entity that the agent plays."""
STATE_RELATION = "is"
"""In every domain, the relation whose object is a state, such as `open`, and not an entity."""
FULL_STOP = "."
MAX_SYMBOLS = np.iinfo(np.int16).max

_PIECE = re.compile(r"[^\W_]+|\S")  # a run of letters and digits, or one other character
_WORD = re.compile(r"[^\s.]+|\.")
_CLOSING = re.compile(r"[.,;:!?)\]}…”\u2019»]|['\-/]\w|[\"'*_`]+[.,;:!?)]")
_OPENING = re.compile(r"(?:[(\[{“\u2018«¿¡]|\w[\-/])$")
_QUOTES = "\"'*_`"


class SharedTuple(tuple):
    """A deep copy shares this tuple of strings, since Stable-Baselines3 deep-copies `info` on each step."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """Return the shape that it has as an array. Minari's `DataCollector` asks for it."""
        return np.shape(tuple(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """Convert as any tuple does, except for h5py, which Minari hands the `info` of all steps at once.

        HDF5 has no ragged arrays, so it gets one cell that holds the tuple as JSON.
        """
        if dtype is not None and (np.dtype(dtype).metadata or {}).get("vlen") is str:
            return np.array(json.dumps(self), dtype, ndmin=len(self.shape))
        return np.array(tuple(self), dtype)


class Vocabulary(SharedTuple):
    """A vocabulary lists the string of each symbol id: the padding, the agent's name, then all others."""

    relations: tuple[str, ...]
    """The symbols that can be the relation of a triplet."""
    fixed_count: int
    """The first so many symbols are those of the domain's rules, and are the same for all tasks."""

    @classmethod
    def build(cls, fixed: Iterable[str], others: Iterable[str], relations: Iterable[str]) -> Self:
        """Keep the `fixed` symbols at their ids, which rules use as constants, and add the `others`."""
        fixed = dict.fromkeys(fixed)
        vocabulary = cls(dict.fromkeys([*fixed, *sorted(set(others))]))
        if len(vocabulary) > MAX_SYMBOLS:
            raise InputError(f"these tasks use {len(vocabulary):,} symbols; the limit is {MAX_SYMBOLS:,}")
        vocabulary.relations, vocabulary.fixed_count = tuple(relations), len(fixed)
        return vocabulary

    @cached_property
    def ids(self) -> dict[str, int]:
        """Return the id of each symbol."""
        return {symbol: i for i, symbol in enumerate(self)}

    def join(self, symbols: Iterable[int]) -> str:
        """Spell a row of symbol ids as text, with no space between a word and its punctuation."""
        text, glued, quoted = "", True, False
        for symbol in (self[i] for i in symbols if i != PAD):
            if not symbol.strip(_QUOTES):  # the same marks open and close
                text += symbol if glued or quoted else f" {symbol}"
                glued = quoted = not quoted
            else:
                closes = _CLOSING.match(symbol)
                text += symbol if glued or closes else f" {symbol}"
                glued, quoted = (
                    bool(_OPENING.search(symbol)),
                    quoted and not (closes and symbol[0] in _QUOTES),
                )
        return text


def split_symbols(text: str, names: Iterable[str]) -> list[str]:
    """Cut `text` into symbols: `names` as they are spelt there, full stops, and the words between them.

    A name is found in any letter case, with any spacing, and whatever punctuation is beside it. Of names that
    begin at the same place, the longest counts. Control codes are escaped.

    Example:
        >>> split_symbols("Cut it (the Red  Potato).", ["red potato"])
        ['Cut', 'it', '(the', 'red potato', ')', '.']
    """
    text = unicodedata.normalize("NFC", text)
    by_pieces = {pieces: name for name in names if (pieces := _pieces(name))}
    firsts, longest = {pieces[0] for pieces in by_pieces}, max(map(len, by_pieces), default=0)
    found = list(_PIECE.finditer(text))
    folded = tuple(piece[0].casefold() for piece in found)
    symbols, done = [], 0
    for i, piece in enumerate(found):
        if folded[i] in firsts and piece.start() >= done:
            for end in range(min(i + longest, len(found)), i, -1):
                if name := by_pieces.get(folded[i:end]):
                    symbols += [*_words(text[done : piece.start()]), name]
                    done = found[end - 1].end()
                    break
    return [*symbols, *_words(text[done:])]


@lru_cache(maxsize=MAX_SYMBOLS)
def _pieces(name: str) -> tuple[str, ...]:
    return tuple(piece.casefold() for piece in _PIECE.findall(unicodedata.normalize("NFC", name)))


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(printable(" ".join(text.split()))))
