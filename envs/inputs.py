"""The user's files that a run reads: where its arguments name them, and digests of what they hold."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from verbgym.envs.errors import InputError
from verbgym.envs.files import blaming
from verbgym.envs.task_files import find_files

Suffixes = tuple[str, ...]
Digests = dict[str, str]
"""By path, in the order in which the files are read."""
Visitor = Callable[[str, Any, Suffixes], Any]
"""From an argument's name, its path or list of paths, and the suffixes of its files, to its new value."""

MODELS: dict[str, Suffixes] = {
    **dict.fromkeys(["lm", "word_lm"], (".json", ".safetensors", ".txt", ".model")),
    "learn": (".json", ".safetensors"),
    "base": ("checkpoint.safetensors",),
}
"""The settings, and arguments of wrappers, that may name the folder of a model."""


def visit_models(arguments: Mapping[str, Any], visit: Visitor, prefix: str = "") -> dict[str, Any]:
    """Return `arguments`, with what `visit` gives for each that names a model."""
    return {
        name: visit(prefix + name, value, MODELS[name]) if name in MODELS and type(value) is str else value
        for name, value in arguments.items()
    }


def absolute(name: str, value: Any, suffixes: Suffixes) -> Any:
    """Make paths absolute, so that they hold in any working folder. A model's public name stays as it is."""
    paths = []
    for given in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(given, str | os.PathLike) or given == "":
            raise InputError(f"{name} takes paths in quotes, not {given!r:.80}")
        with blaming(f"the path {given} cannot be used"):
            path = Path(given).expanduser().resolve()
            paths.append(given if suffixes in MODELS.values() and not path.exists() else str(path))
    return paths[0] if len(paths) == 1 else paths


def digest_files(value: str | list[str], suffixes: Suffixes) -> Digests:
    """Return a digest of each file that is read for these paths. A path that does not exist has none."""
    files: list[Path] = []
    for path in value if isinstance(value, list) else [value]:
        with suppress(InputError):  # whatever reads the files says what is wrong with them
            files += find_files("a path", path, suffixes)
    if ".json" in suffixes:  # a compiled game is read with the JSON file beside it
        listed = {file.with_suffix("") for file in files if ".json" in file.name.lower()}
        lone = [file for file in files if file.with_suffix("") not in listed]
        files += [min(file.with_suffix(".json"), file.with_suffix(".JSON"), key=_is_absent) for file in lone]
    digests = {}
    for file in filter(Path.is_file, files):
        with blaming(file):
            status = file.stat()
            digests[str(file)] = _digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return digests


def _is_absent(path: Path) -> bool:
    return not path.exists()


@lru_cache(maxsize=1 << 16)
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def describe_changes(old: Digests, new: Digests) -> str | None:
    """Name the files that differ. Files that have only moved or been renamed, in the same order, do not."""
    if list(old.values()) == list(new.values()):
        return None
    before, now = ({(Path(path).name, digest): path for path, digest in d.items()} for d in (old, new))
    old_names, new_names = {name for name, _ in before}, {name for name, _ in now}
    changes = [
        f"{path} {'has changed' if key[0] in old_names else 'is new'}"
        for key, path in now.items()
        if key not in before
    ]
    changes += [f"{path} is gone" for (name, _), path in before.items() if name not in new_names]
    more = f", and {len(changes) - 3:,} more files differ" if changes[3:] else ""
    return ", ".join(changes[:3]) + more or f"the files beside {min(new)} differ in their order or number"
