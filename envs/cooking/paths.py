"""Which files a value of `games=` names. Nothing here imports Numba or torch."""

from pathlib import Path
from typing import Any

from verbgym.envs.files import blaming
from verbgym.envs.task_files import find_files

SET_SUFFIXES = (".json", ".json.gz")
_SUFFIXES = (".z8", *SET_SUFFIXES)


def game_files(paths: Any) -> list[Path]:
    """List one file for each game or game set: the `.z8`, where its `.json` is named too."""
    files: dict[Path, Path] = {}
    for path in find_files("games", paths, _SUFFIXES):
        with blaming(path):
            if not path.name.lower().endswith(_SUFFIXES):
                raise ValueError("it is not a .z8, .json or .json.gz file")
        key = path.with_suffix("")
        if key not in files or is_story(path):
            files[key] = path
    return list(files.values())


def json_file(path: Path) -> Path:
    """Find the `.json` file of a `.z8` or `.json` game."""
    if not is_story(path):
        return path
    with blaming(path):
        for suffix in (".json", ".JSON"):
            if path.with_suffix(suffix).is_file():
                return path.with_suffix(suffix)
        raise ValueError(f"{path.stem}.json, which tw-make writes beside it, is missing")


def is_story(path: Path) -> bool:
    """Tell whether this is a compiled game."""
    return path.suffix.lower() == ".z8"
