"""Reads the word lists from which instructions are written."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def read_phrasebook(path: Path) -> dict[str, Any]:
    """Read a TOML file in which each string is a list, with bars or line breaks between its entries."""
    return _split(tomllib.loads(path.read_text("utf-8")))


def _split(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _split(own) for key, own in value.items()}
    return re.split(r" \| |\n", value.strip()) if isinstance(value, str) else value


def capitalise(text: str) -> str:
    """Begin each sentence with a capital letter."""
    return re.sub(r"(?:^|[.!?] )[a-z]", lambda start: start[0].upper(), text)
