"""A user's own scene graphs. Nothing here imports Numba or torch."""

import os
from pathlib import Path
from typing import Any

from verbgym.envs.files import read_json
from verbgym.envs.task_files import find_files
from verbgym.envs.tidying.scene import Scene, from_graph

MAX_BYTES = 32 * 2**20


def read_scenes(scenes: Any, least_items: int = 1) -> list[Scene]:
    """Read the scenes of a file, a folder or a list of those, in the order of their paths."""
    return [from_graph(read_json(path, MAX_BYTES), str(path), least_items) for path in _scene_files(scenes)]


def _scene_files(scenes: Any) -> list[Path]:
    once_each = {os.path.realpath(path): path for path in find_files("scenes", scenes, (".json",))}
    return sorted(once_each.values(), key=os.path.abspath)
