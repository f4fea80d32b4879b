"""Files as bytes, for a cluster that shares no disk with this machine."""

import json
import site
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.sweep.jobs import Job
from verbgym.envs.errors import InputError
from verbgym.envs.files import replacing

Parcel = dict[str, bytes]
"""The contents of files, by relative path."""

MAX_INPUT_BYTES = 2 << 30


def pack_run(folder: RunFolder) -> Parcel:
    parcel = {}
    for file in folder.path.rglob("[!.]*"):
        with suppress(IsADirectoryError):
            parcel[file.relative_to(folder.path).as_posix()] = file.read_bytes()
    return parcel


def store_run(job: Job, parcel: Parcel) -> None:
    """Write a run from another machine, under the config of this one, whose paths differ."""
    folder, parcel = job.folder, dict(parcel)
    for name in (folder.config.name, folder.result.name):  # the result goes last: it marks the run finished
        if name in parcel:
            data = json.loads(parcel.pop(name)) | asdict(job.config)
            parcel[name] = f"{json.dumps(data, indent=1)}\n".encode()
    with folder.claim(job.config):
        if folder.finished:
            return
        for old in folder.events.glob("events.out.tfevents.*"):
            old.unlink()
        unpack(parcel, folder.path)
        if folder.finished:
            folder.resume.unlink(missing_ok=True)


def unpack(parcel: Parcel, root: Path) -> None:
    for name, data in parcel.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(root / name) as partial:
            partial.write_bytes(data)


def input_paths(config: RunConfig) -> list[str]:
    """The user's files and folders that a run reads. A model's name on the hub is not one."""
    values = [paths for paths, _ in config.named_files().values()]
    paths = [path for value in values for path in (value if isinstance(value, list) else [value])]
    return [path for path in paths if isinstance(path, str) and path and Path(path).exists()]


def pack_input(path: str) -> Parcel:
    """A folder's own files, or a file with its namesakes: a `.z8` game needs its `.json`."""
    found = Path(path).resolve()
    listed = (
        found.iterdir() if found.is_dir() else (f for f in found.parent.iterdir() if f.stem == found.stem)
    )
    files = [file for file in listed if file.is_file() and not file.name.startswith(".")]
    if sum(file.stat().st_size for file in files) > MAX_INPUT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_INPUT_BYTES >> 30} GB for sending to a cluster")
    return {_unrooted(file): file.read_bytes() for file in files}


def packed_name(path: str) -> str:
    """Where `pack_input` puts a path. All of it is kept, since scenes are split in the order of theirs."""
    return _unrooted(Path(path).resolve())


def user_modules(configs: Iterable[RunConfig]) -> list[str]:
    """The paths of the modules that name an agent or env and are not installed, and of those beside them
    that they imported."""
    names = {
        name for config in configs for name in (config.agent, config.env, *config.wrappers) if ":" in name
    }
    tops = {name.partition(":")[0].partition(".")[0] for name in names} - {"verbgym"}
    places = {
        name: Path(place).resolve()
        for name, module in list(sys.modules.items())
        if name.isidentifier() and name != "verbgym" and (spec := getattr(module, "__spec__", None))
        for place in spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    }
    installed = {Path(folder).resolve() for folder in [*site.getsitepackages(), site.getusersitepackages()]}
    roots = {places[top].parent for top in tops} - installed
    return sorted({str(place) for place in places.values() if place.parent in roots})


def _unrooted(path: Path) -> str:
    return path.relative_to(path.anchor).as_posix()
