"""The files of one run. Each is replaced whole or not at all."""

import json
import math
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from verbgym.agents.protocol import Tree
from verbgym.agents.runs.config import RunConfig
from verbgym.envs.errors import InputError
from verbgym.envs.files import replacing

FORMAT = 1
MAX_JSON_BYTES = 64 << 20
_PACKAGES = "verbgym gymnasium numpy numba torch transformers spacy stable-baselines3 sb3-contrib ale-py"
_SCORE_KEYS = ("points", "max_points", "success_rate", "episodes")
_MAX_NESTING = 50  # of lists and objects in a config, which is copied and compared by recursion


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.config = self.path / "config.json"
        self.metrics = self.path / "metrics.jsonl"
        self.weights = self.path / "checkpoint.safetensors"
        """The weights that scored best on `valid`."""
        self.resume = self.path / "resume.safetensors"
        """The whole state of an unfinished run."""
        self.curve = self.path / "learning_curve.png"
        self.result = self.path / "result.json"
        self.events = self.path / "tensorboard"

    @property
    def finished(self) -> bool:
        return self.result.exists()

    def read_config(self) -> RunConfig:
        if not self.config.exists():
            raise InputError(f"{self.path} is not a run folder: it has no {self.config.name}")
        return parse_config(read_versioned(self.config), self.config)

    def read_result(self) -> dict[str, Any]:
        result = read_versioned(self.result)
        try:
            scores = [
                result["scores"][split][key] for split in ("train", *result["scores"]) for key in _SCORE_KEYS
            ]
            if not math.isfinite(math.fsum([result["steps"], result["seconds"], *scores])):
                raise ValueError("a figure is nan or inf")
        except (KeyError, TypeError, OverflowError, ValueError) as error:
            raise InputError(f"{self.result} is damaged ({error!r})") from error
        return result

    def read_weights(self) -> Tree:
        from verbgym.agents.runs.storage import load_tree

        if not self.weights.exists():
            raise InputError(f"{self.path} has no {self.weights.name}; finish the run with `verbgym train`")
        return load_tree(self.weights)

    def check_fits(self, config: RunConfig) -> None:
        """Refuse a folder in which this run would overwrite anything but itself."""
        if self.config.exists():
            if differences := self.read_config().differences(config):
                raise InputError(
                    f"{self.path} holds another run ({'; '.join(differences)}); choose another --out"
                )
            return
        for file in (self.metrics, self.weights, self.resume, self.curve, self.result, self.events):
            if file.exists():
                raise InputError(
                    f"{self.path} has a {file.name} but no {self.config.name}; choose another --out"
                )

    @contextmanager
    def claim(self, config: RunConfig) -> Iterator[None]:
        """Be the only process that writes here."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock", blocking=False).acquire()
        except Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        with lock:
            self.check_fits(config)
            for leftover in self.path.glob(".partial-*"):
                leftover.unlink()
            if not self.config.exists():
                _write_json(self.config, {**asdict(config), "versions": _versions()})
            yield

    def write_metrics(self, rows: Sequence[dict[str, Any]]) -> None:
        with replacing(self.metrics) as partial:
            partial.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")

    def write_result(self, result: dict[str, Any]) -> None:
        _write_json(self.result, result)


def read_versioned(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_JSON_BYTES >> 20} MB")
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(data, dict) or "format" not in data:
        raise InputError(f"{path} was not written by verbgym: it has no format version")
    if data["format"] != FORMAT:
        raise InputError(
            f"{path} has format {data['format']!r:.20}, and this verbgym reads {FORMAT}; upgrade it"
        )
    return data


def parse_config(data: dict[str, Any], path: Path) -> RunConfig:
    kinds = {"seed": int, "env_options": dict, "settings": dict}
    for name in RunConfig.__dataclass_fields__:
        if type(data.get(name)) is not kinds.get(name, str):
            raise InputError(f"{path} is damaged: its {name} is missing or of the wrong type")
    values = [data["env_options"], data["settings"]]
    for _ in range(_MAX_NESTING):
        holders = [value for value in values if isinstance(value, dict | list)]
        values = [item for one in holders for item in (one.values() if isinstance(one, dict) else one)]
    if values:
        raise InputError(f"{path} is damaged: it is nested more than {_MAX_NESTING} deep")
    try:
        return RunConfig(**{name: data[name] for name in RunConfig.__dataclass_fields__})
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _write_json(path: Path, data: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps({"format": FORMAT, **data}, indent=1) + "\n", "utf-8")


def _versions() -> dict[str, str]:
    installed = {name: found.version for name in _PACKAGES.split() for found in distributions(name=name)}
    return {"python": platform.python_version(), **installed}
