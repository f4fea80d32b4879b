"""Where verbgym keeps files, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_dir() -> Path:
    """For what can be made or downloaded again: `$VERBGYM_CACHE`, or else `~/.cache/verbgym`."""
    return Path(os.environ.get("VERBGYM_CACHE") or Path.home() / ".cache" / "verbgym")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write. It replaces `path` whole if the block ends well, or else not at all."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
