"""Finds the files of a user's own tasks. Nothing here imports Numba or torch, or opens a file."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from stat import S_ISDIR
from typing import Any, TypeVar

from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.files import blaming
from verbgym.envs.registration import SPLITS

T = TypeVar("T")
_MOST_DEPTH = 3


def by_split(option: str, value: Any, read: Callable[[Any], T]) -> dict[str, T]:
    """Apply `read` to the paths of each split of a dict. Any other value is the paths of `train`."""
    if not isinstance(value, Mapping):
        return {"train": read(value)}
    for split in value:
        check_choice(f"split of {option}", split, SPLITS)
    if "train" not in value:
        raise InputError(f"{option} needs a train split, beside any of {', '.join(SPLITS[1:])}")
    return {split: read(value[split]) for split in SPLITS if split in value}


def splits_left_out(option: str, value: Any) -> dict[str, str]:
    """Name the splits that a dict of paths lacks, each with the reason why it cannot be played."""
    if not isinstance(value, Mapping):
        return {}
    return {split: f"{option} gives only {', '.join(value)}" for split in SPLITS if split not in value}


def find_files(option: str, paths: Any, suffixes: tuple[str, ...]) -> list[Path]:
    """List the files of a path, or of a list of paths in its order.

    A folder gives its files that end in one of `suffixes`, sorted by name. If it has none, it gives those of
    its subfolders, or else of theirs. Hidden files and folders are left out.
    """
    is_one = isinstance(paths, str | bytes | Mapping) or not isinstance(paths, Iterable)
    given: Any = [paths] if is_one else paths
    given = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    if not given:
        raise InputError(f"{option} is an empty list")
    for one in given:
        if not isinstance(one, str | os.PathLike) or one == "":
            raise InputError(f"{option} takes a file, a folder or a list of them, not {one!r:.80}")
    return [file for one in given for file in _expand(Path(one), suffixes)]


def _expand(given: Path, suffixes: tuple[str, ...]) -> list[Path]:
    with blaming(given):
        path = given.expanduser().absolute()
    with blaming(path):
        if not S_ISDIR(path.stat().st_mode):
            return [path]
        for depth in range(_MOST_DEPTH + 1):
            found = path.glob("[!.]*/" * depth + "[!.]*")
            if files := [
                file for file in found if file.name.lower().endswith(suffixes) and not file.is_dir()
            ]:
                return sorted(files, key=lambda file: file.parts)
        raise ValueError(f"the folder has no {' or '.join(suffixes)} file")
