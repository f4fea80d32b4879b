"""Where verbgym keeps files, and how it reads and writes them."""

import gzip
import json
import os
import re
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from verbgym.envs.errors import InputError

# All but the tab and the line feed; the marks that reorder a line; and surrogates, which cannot be encoded.
_CONTROL_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PAUSES = [0.01 * 2**attempt for attempt in range(10)]  # seconds, about ten in all


def cache_dir() -> Path:
    """Return the folder for what can be made or downloaded again: `$VERBGYM_CACHE` or `~/.cache/verbgym`."""
    return Path(os.environ.get("VERBGYM_CACHE") or Path.home() / ".cache" / "verbgym")


def printable(text: str) -> str:
    """Write each control code as an escape that a terminal shows and does not obey. Tabs and lines stay."""
    return _CONTROL_CODE.sub(lambda code: ascii(code[0])[1:-1], text)


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Turn whatever a bad file causes in the block into an `InputError` of one line that names the file."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, OSError, EOFError, RuntimeError, zlib.error) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InputError(printable(f"{path}: {cause:.300}")) from None
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(printable(f"{path}: a part is missing or malformed ({error!r:.100})")) from None


def read_bytes(path: Path, limit: int, unzip: bool = False) -> bytes:
    """Read a file of at most `limit` bytes, which with `unzip` are counted after gzip has unpacked them.

    Raises:
        InputError: The file is larger, or cannot be read. The message begins with its path.
    """
    with blaming(path), (gzip.open if unzip else open)(path, "rb") as file:
        if path.stat().st_size <= limit and len(data := file.read(limit + 1)) <= limit:
            return data
        size = f"{limit / 2**20:,g} MiB" if limit >= 2**20 else f"{limit / 2**10:g} KiB"
        raise ValueError(f"it is larger than the limit of {size}")


def read_json(path: Path, limit: int) -> Any:
    """Parse a JSON file of at most `limit` bytes, as `read_bytes` reads it. A `.gz` file is unzipped."""
    data = read_bytes(path, limit, unzip=path.suffix.lower() == ".gz")
    with blaming(path):
        try:
            return json.loads(data)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not valid JSON: {error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write. It replaces `path` whole if the block ends well, or else not at all."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        for pause in _PAUSES:  # Windows refuses for as long as a reader or a virus scanner holds either file
            with suppress(PermissionError):
                partial.replace(path)
                return
            time.sleep(pause)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
