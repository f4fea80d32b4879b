"""Keeps a language model's vectors on disk, so that the runs of an experiment read each text once in all."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

import numpy as np

from verbgym.envs.files import cache_dir


def stored_vectors(
    model: str, texts: Sequence[str], read: Callable[[Sequence[str]], np.ndarray]
) -> np.ndarray:
    """Return (texts, width). `read` is given those texts that the cache lacks, or all if it cannot be used.

    Args:
        model: A file name that changes whenever the vectors would.
    """
    path, found = cache_dir() / "vectors" / f"{model}.sqlite", {}
    with suppress(OSError, sqlite3.Error):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
            for text in texts:
                for [vector] in store.execute("SELECT vector FROM vectors WHERE text = ?", [text]):
                    found[text] = np.frombuffer(vector, np.float32)
    if new := [text for text in dict.fromkeys(texts) if text not in found]:
        found |= zip(new, read(new), strict=True)
        with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as store, store:
            rows = ((text, found[text].tobytes()) for text in new)
            store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
    return np.stack([found[text] for text in texts])
