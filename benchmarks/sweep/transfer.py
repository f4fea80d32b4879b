"""Files as bytes, for a cluster that shares no disk with this machine."""

import json
import site
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.sweep.jobs import Job
from verbgym.envs.errors import InputError
from verbgym.envs.files import replacing
from verbgym.envs.inputs import MODELS, Suffixes, digest_files

Files = dict[str, bytes]
"""The contents of files, by relative path."""

MAX_INPUT_BYTES = 2 << 30


def pack_run(folder: RunFolder) -> Files:
    """Return the files of a run, finished or not."""
    found = filter(Path.is_file, folder.path.rglob("[!.]*"))
    return {file.relative_to(folder.path).as_posix(): file.read_bytes() for file in found}


def store_run(job: Job, files: Files) -> None:
    """Write a run from another machine, under the config of this one, whose paths differ."""
    folder, files = job.folder, dict(files)
    for name in (folder.config.name, folder.result.name):  # the result goes last: it marks the run finished
        if name in files:
            data = json.loads(files.pop(name)) | asdict(job.config)
            files[name] = f"{json.dumps(data, indent=1)}\n".encode()
    with folder.claim(job.config):
        if folder.finished:
            return
        for old in folder.events.glob("events.out.tfevents.*"):
            old.unlink()
        unpack(files, folder.path)
        if folder.finished:
            folder.resume.unlink(missing_ok=True)


def unpack(files: Files, root: Path) -> None:
    """Write files under a folder."""
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(root / name) as partial:
            partial.write_bytes(data)


def list_inputs(config: RunConfig) -> Iterator[tuple[str, Suffixes]]:
    """Give the user's files and folders that a run reads, with their suffixes. A hub's model is not one."""
    for paths, suffixes in config.named_files().values():
        yield from (
            (one, suffixes) for one in ([paths] if type(paths) is str else paths) if Path(one).exists()
        )


def pack_input(path: str, suffixes: Suffixes) -> Files:
    """Return the files that are read for a path, and for a model every file of its folder."""
    files = set(map(Path, digest_files(path, suffixes)))
    if suffixes in MODELS.values():
        files.update(filter(Path.is_file, Path(path).glob("[!.]*")))
    if sum(file.stat().st_size for file in files) > MAX_INPUT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_INPUT_BYTES >> 30} GB for sending to a cluster")
    return {packed_name(file): file.read_bytes() for file in files}


def packed_name(path: str | Path) -> str:
    """Return where `pack_input` puts a path. All of it is kept, since the order of paths may matter."""
    return Path(path).relative_to(Path(path).anchor).as_posix()


def user_modules(configs: Sequence[RunConfig]) -> list[str]:
    """Return the paths of the modules that runs name and that are not installed, and of those beside them."""
    names = [name for c in configs for name in (c.agent, c.env, *c.wrappers)]
    names += [one.env or "" for config in configs for one in config.evaluation_sets.values()]
    tops = {name.partition(":")[0].partition(".")[0] for name in names if ":" in name}
    places = {
        name: Path(place).resolve()
        for name, module in list(sys.modules.items())
        if name.isidentifier() and name != "verbgym" and (spec := getattr(module, "__spec__", None))
        for place in spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    }
    installed = {Path(folder).resolve() for folder in [*site.getsitepackages(), site.getusersitepackages()]}
    roots = {places[top].parent for top in tops & places.keys()} - installed
    return sorted({str(place) for place in places.values() if place.parent in roots})
