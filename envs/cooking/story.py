"""Checks on a compiled `.z8` story file, whose interpreter ends the whole process on a bad one.

Offsets and the encoding of words are those of the Z-Machine Standards Document, sections 11 and 3.
"""

import re
import struct

import numpy as np

from verbgym.envs.cooking.game import PLAYER, Game

MAX_STORY_BYTES = 512 * 1024
_HEADER_BYTES = 64
_LETTERS_IN_WORD = 9


def check_story(story: bytes, game: Game) -> None:
    """Raise a `ValueError` with the cause, unless `story` is whole and knows the things of `game`."""
    if len(story) < _HEADER_BYTES or story[0] != 8:
        raise ValueError("it is not a Z-machine story of version 8")
    eighths, checksum = struct.unpack_from(">HH", story, 0x1A)
    if not _HEADER_BYTES < 8 * eighths <= len(story):
        raise ValueError(f"it is corrupt: it has {len(story):,} bytes, and its header says {8 * eighths:,}")
    if np.frombuffer(story, np.uint8)[_HEADER_BYTES : 8 * eighths].sum() % 2**16 != checksum:
        raise ValueError("it is corrupt: its checksum is wrong")
    if not _is_laid_out_by_inform(story):
        raise ValueError("it is corrupt: its header points to the wrong places")
    for name, traits in game.traits.items():
        if name == PLAYER or "room" in traits:  # older games have no rooms in their dictionary
            continue
        word = name.lower().split()[0]
        if re.fullmatch("[a-z]+", word) and _dictionary_entry(word) not in story:
            raise ValueError(f"it is not the game in its .json file: it has no {name}")


def _is_laid_out_by_inform(story: bytes) -> bool:
    """The checksum leaves out the header, so its addresses are checked against each other."""
    code, start, dictionary, objects, variables, static = struct.unpack_from(">6H", story, 0x04)
    return _HEADER_BYTES < objects < variables < static <= dictionary < code == start - 1 < len(story)


def _dictionary_entry(word: str) -> bytes:
    """Three letters of five bits to each 16-bit word; the top bit marks the last."""
    codes = [ord(letter) - ord("a") + 6 for letter in word.ljust(_LETTERS_IN_WORD, "`")]  # "`" gives the pad
    words = [codes[i] << 10 | codes[i + 1] << 5 | codes[i + 2] for i in range(0, _LETTERS_IN_WORD, 3)]
    return struct.pack(">3H", words[0], words[1], words[2] | 0x8000)
