"""A run of a sweep with its folder, and what a worker says about it."""

import hashlib
import re
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder, parse_config, read_versioned
from verbgym.envs.errors import InputError, MissingExtraError


@dataclass(frozen=True)
class Job:
    config: RunConfig
    folder: RunFolder

    @property
    def name(self) -> str:
        return self.folder.path.name

    def check(self) -> None:
        """Refuse a folder of another run. Of a finished run, `result.json` alone will do."""
        if not self.folder.finished:
            self.folder.check_fits(self.config)
            return
        path = self.folder.result
        if changes := parse_config(read_versioned(path), path).differences(self.config):
            raise InputError(f"{path} is of another run ({'; '.join(changes)})")


@dataclass(frozen=True)
class Progress:
    name: str
    share: float


@dataclass(frozen=True)
class Ending:
    name: str
    failure: str | None = None
    """The cause, in one line."""
    details: str = ""

    @classmethod
    def of_error(cls, name: str, error: BaseException) -> "Ending":
        kind = "" if isinstance(error, InputError | MissingExtraError) else f"{type(error).__name__}: "
        cause = kind + str(error).strip().partition("\n")[0]
        return cls(name, cause, "".join(traceback.format_exception(error)))


Event = Progress | Ending
Listener = Callable[[Event], None]


def make_jobs(configs: Iterable[RunConfig], out: Path) -> list[Job]:
    """A run that a grid lists twice is one job."""
    named = {run_name(config): config for config in configs}
    return [Job(config, RunFolder(out / name)) for name, config in named.items()]


def run_name(config: RunConfig) -> str:
    """It depends on the config alone, so grids that share a run share its folder."""
    digest = hashlib.sha256(config.identity().encode()).hexdigest()[:10]
    readable = re.sub(r"[^A-Za-z0-9-]", "_", f"{config.agent}-{config.env}-{config.preset}")
    return f"{readable[:100]}-{digest}-seed{config.seed}"
