"""A user's own scene graphs."""

import os
from collections.abc import Iterable
from pathlib import Path
from stat import S_ISDIR

from verbgym.envs.errors import InputError
from verbgym.envs.files import read_json
from verbgym.envs.tidying.scene import Scene, from_graph

MAX_BYTES = 32 * 2**20
Location = str | os.PathLike[str]


def read_scenes(scenes: Location | Iterable[Location]) -> list[Scene]:
    """The scenes of a file, a folder or a list of those, in the order of their paths."""
    locations = list(scenes) if isinstance(scenes, Iterable) and not isinstance(scenes, str) else [scenes]
    if (
        not locations
        or isinstance(scenes, dict)
        or not all(isinstance(x, str | os.PathLike) and x != "" for x in locations)
    ):
        raise InputError(f"scenes must be a JSON file, a folder or a list of them, not {scenes!r:.60}")
    paths = [path for location in locations for path in _list_files(Path(location))]
    once_each = {os.path.realpath(path): path for path in paths}  # or one file could be both seen and unseen
    paths = sorted(once_each.values(), key=os.path.abspath)
    return [from_graph(read_json(path, MAX_BYTES), str(path)) for path in paths]


def _list_files(location: Path) -> list[Path]:
    try:
        location = location.expanduser()
        if not S_ISDIR(location.stat().st_mode):
            return [location]
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{location}: {getattr(error, 'strerror', error)}") from None
    paths = sorted(path for path in location.glob("[!.]*.[jJ][sS][oO][nN]") if not path.is_dir())
    if not paths:
        raise InputError(f"{location}: this folder has no .json files")
    return paths
