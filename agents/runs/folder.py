"""The files of one run. Each is replaced whole or not at all."""

import json
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, TypeVar

from verbgym.agents.protocol import Tree
from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.result import Result
from verbgym.envs.errors import InputError, require_extra
from verbgym.envs.files import blaming, read_json, replacing

FORMAT = 2
MAX_JSON_BYTES = 64 << 20
_PACKAGES = "verbgym gymnasium numpy numba torch transformers spacy stable-baselines3 sb3-contrib ale-py"
_REFERENCE_LM = "distilbert/distilbert-base-uncased"
_MAX_NESTING = 50  # of lists and objects in a config, which is copied and compared by recursion


Stored = TypeVar("Stored")


@dataclass(frozen=True)
class Provenance:
    """This is what `config.json` notes beside the config. It is known only once the run has been built.

    Args:
        revisions: By name, the commit of each model from the Hugging Face hub.
        training_tasks: A digest of each training task, or None for a run of format 1.
    """

    revisions: dict[str, str] = field(default_factory=dict)
    training_tasks: list[str] | None = None


class RunFolder:
    """A run folder knows the paths of a run's files, and reads and writes them."""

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
        """Tell whether the run has ended, which its result shows."""
        return self.result.exists()

    def read_config(self) -> RunConfig:
        """Return the config, of whichever format."""
        if not self.config.exists():
            raise InputError(f"{self.path} is not a run folder: it has no {self.config.name}")
        return parse_config(read_versioned(self.config), self.config)

    def read_provenance(self) -> Provenance:
        """Return what the run has noted of its models and tasks. Before it begins, that is nothing."""
        data = read_versioned(self.config) if self.config.exists() else {}
        return _convert(data, Provenance, self.config)

    def read_result(self) -> Result:
        """Return the result, of whichever format."""
        data = read_versioned(self.result)
        config = parse_config(data, self.result)
        result = _convert(data | {"path": self.path, "config": config}, Result, self.result)
        metrics = data.get("metrics", {}) if config.evaluation else {}
        scores = {name: replace(one, split=name, metrics=metrics) for name, one in result.scores.items()}
        return replace(result, scores=scores)

    def read_weights(self) -> Tree:
        """Return the chosen weights, or for an unfinished run the best so far."""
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
    def claim(self, config: RunConfig, provenance: Provenance | None = None) -> Iterator[None]:
        """Be the only process that writes here. A run that resumes notes where its files are now."""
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
            if not self.config.exists() or (provenance and not self.finished):
                noted = asdict(provenance or Provenance())
                _write_json(self.config, {**asdict(config), "versions": _versions(), **noted})
            yield

    def write_metrics(self, rows: Sequence[dict[str, Any]]) -> None:
        """Replace `metrics.jsonl` with these rows."""
        with replacing(self.metrics) as partial:
            partial.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")

    def write_result(self, result: dict[str, Any]) -> None:
        """Write `result.json`, which marks the run as finished."""
        _write_json(self.result, result)


def read_versioned(path: Path) -> dict[str, Any]:
    """Read a config or a result, and bring it to the present format."""
    data = read_json(path, MAX_JSON_BYTES)
    if not isinstance(data, dict) or "format" not in data:
        raise InputError(f"{path} was not written by verbgym: it has no format version")
    if data["format"] not in (1, FORMAT):
        raise InputError(
            f"{path} has format {data['format']!r:.20}, and this verbgym reads up to {FORMAT}; upgrade it"
        )
    if data["format"] == 1:
        with blaming(path):
            data["env"] = data["env"].removeprefix("verbgym.envs:")
            if (
                "threshold" in data["settings"] and ":" not in data["agent"]
            ):  # calibrating DistilBERT is no change
                data["settings"]["calibrate"] = data["settings"]["lm"] == _REFERENCE_LM
            if "scores" in data and "valid" not in data["scores"]:
                data["curve"] = as_training_scores(data["curve"])
            # The one built-in agent that can take a base run validates another policy, and could not say so.
            data["validates_final_policy"] = ":" in data["agent"] or "base" not in data["settings"]
    return data


def as_training_scores(row: dict[str, Any]) -> dict[str, Any]:
    """Rename the metrics that format 1 called `valid`, for a run that had only training tasks to play."""
    return {name.replace("valid_", "train_eval_"): value for name, value in row.items()}


def parse_config(data: dict[str, Any], path: Path) -> RunConfig:
    """Take the config from what `read_versioned` gave for `path`."""
    values = [value for name, value in data.items() if name in RunConfig.__dataclass_fields__]
    for _ in range(_MAX_NESTING):
        holders = [value for value in values if isinstance(value, dict | list)]
        values = [item for one in holders for item in (one.values() if isinstance(one, dict) else one)]
    if values:
        raise InputError(f"{path} is damaged: it is nested more than {_MAX_NESTING} deep")
    return _convert(data, RunConfig, path)


def _convert(data: dict[str, Any], kind: type[Stored], path: Path) -> Stored:
    require_extra("cli", "msgspec")
    import msgspec

    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _write_json(path: Path, data: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps({"format": FORMAT, **data}, indent=1) + "\n", "utf-8")


def _versions() -> dict[str, str]:
    installed = {name: found.version for name in _PACKAGES.split() for found in distributions(name=name)}
    return {"python": platform.python_version(), **installed}
