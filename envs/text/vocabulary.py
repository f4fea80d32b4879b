"""Symbols: the strings behind the integers of an observation."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from verbgym.envs.errors import InputError

PAD = 0
AGENT = 1
"""In every domain, the symbol of the entity that the agent plays."""
STATE_RELATION = "is"
"""In every domain, the relation whose object is a state, such as `open`, and not an entity."""
FULL_STOP = "."
MAX_SYMBOLS = np.iinfo(np.int16).max


class Frozen(tuple):
    """A tuple of strings that a deep copy shares. Stable-Baselines3 deep-copies `info` on each step."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Vocabulary(Frozen):
    """The string of each symbol id: the padding, the agent's name, then all the others."""

    relations: tuple[str, ...]
    """The symbols that can be the relation of a triplet."""

    @classmethod
    def build(cls, fixed: Iterable[str], others: Iterable[str], relations: Iterable[str]) -> Self:
        """Keep the `fixed` symbols at their ids, which rules use as constants, and add the `others`."""
        vocabulary = cls(dict.fromkeys([*fixed, *sorted(set(others))]))
        if len(vocabulary) > MAX_SYMBOLS:
            raise InputError(f"these tasks use {len(vocabulary):,} symbols; the limit is {MAX_SYMBOLS:,}")
        vocabulary.relations = tuple(relations)
        return vocabulary

    @cached_property
    def ids(self) -> dict[str, int]:
        return {symbol: i for i, symbol in enumerate(self)}

    def join(self, symbols: Iterable[int]) -> str:
        """The text of a row of symbol ids."""
        return " ".join(self[i] for i in symbols if i != PAD).replace(f" {FULL_STOP}", FULL_STOP)


def split_symbols(text: str, names: Iterable[str]) -> list[str]:
    """Cut `text` into words and full stops, keeping each of `names` whole."""
    phrases = sorted((name for name in names if " " in name), key=len, reverse=True)
    whole_names = [rf"{re.escape(name)}(?![^\s.])" for name in phrases if name in text]
    return re.findall("|".join([*whole_names, r"[^\s.]+", r"\."]), text)
