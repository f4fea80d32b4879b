"""A run of a sweep with its folder, and what a worker does with it, on this machine or on a cluster."""

import gc
import hashlib
import re
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.harness.resources import Resources
from verbgym.envs.description import storable
from verbgym.envs.errors import InputError, MissingExtraError

ERROR_FILE = "error.txt"
FOLDER_NAME = re.compile(r".*-[0-9a-f]{10}-seed\d+")
_SECONDS_BETWEEN_EVENTS = 0.5


@dataclass(frozen=True)
class Job:
    """A job is one run of a sweep."""

    config: RunConfig
    folder: RunFolder

    @property
    def name(self) -> str:
        """Return the name of its folder."""
        return self.folder.path.name

    def check(self) -> None:
        """Refuse a folder of another run. Of a finished run, `result.json` alone will do."""
        if not self.folder.finished:
            self.folder.check_fits(self.config)
        elif changes := self.folder.read_result().config.differences(self.config):
            raise InputError(f"{self.folder.result} is of another run ({'; '.join(changes)})")


@dataclass(frozen=True)
class Heartbeat:
    """A heartbeat says that the job of this name is training, and what share of it is done."""

    name: str
    share: float


@dataclass(frozen=True)
class Ending:
    """An ending says that the job of this name has ended, with the cause in one line if it failed."""

    name: str
    failure: str | None = None
    details: str = ""

    @classmethod
    def of_error(cls, name: str, error: BaseException) -> "Ending":
        """Return the ending of a job that raised `error`."""
        kind = "" if isinstance(error, InputError | MissingExtraError) else f"{type(error).__name__}: "
        cause = kind + str(error).strip().partition("\n")[0]
        return cls(name, cause, "".join(traceback.format_exception(error)))


Event = Heartbeat | Ending
Listener = Callable[[Event], None]


def make_jobs(configs: Iterable[RunConfig], out: Path) -> list[Job]:
    """Give each run its folder, which is the one that it began in, whichever version of verbgym named that.

    A run that a grid lists twice is one job.
    """
    jobs = {run_name(config): config for config in configs}
    users = {c.agent: c for c in jobs.values() if ":" in c.agent}
    defaults = {agent: find_benchmark(agent).defaults(c.env, c.preset).flat() for agent, c in users.items()}

    def key(config: RunConfig) -> str:
        """A setting that a user has since added to their agent does not count while it is at its default."""
        own = storable("setting", defaults.get(config.agent, {}))
        return run_name(
            replace(config, settings={k: v for k, v in config.settings.items() if own.get(k, ...) != v})
        )

    begun = {}
    for folder in (RunFolder(path) for path in sorted(out.glob("*")) if FOLDER_NAME.fullmatch(path.name)):
        with suppress(InputError):  # `Job.check` names a damaged folder if it is needed
            name = key(folder.read_result().config if folder.finished else folder.read_config())
            if name not in begun or folder.finished:
                begun[name] = folder
    return [  # format 1 has no digests of the files, so it is found by their paths
        Job(one, begun.get(key(one)) or begun.get(key(replace(one, files={}))) or RunFolder(out / name))
        for name, one in jobs.items()
    ]


def run_name(config: RunConfig) -> str:
    """Return the name of a new run's folder. It depends on the config alone, so grids share their runs."""
    digest = hashlib.sha256(config.identity().encode()).hexdigest()[:10]
    readable = re.sub(r"[^A-Za-z0-9-]", "_", f"{config.agent}-{config.env}-{config.preset}")
    return f"{readable[:100]}-{digest}-seed{config.seed}"


def thread_limits(threads: int) -> dict[str, str]:
    """Return the environment variables for the libraries that would each take every core."""
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS", "RAYON")}


def run_job(job: Job, resources: Resources, tell: Listener) -> Ending:
    """Train one job, with a heartbeat now and then. An error becomes its ending."""
    told_at = time.monotonic()

    def watch(progress: float, history: object) -> None:
        nonlocal told_at
        if time.monotonic() - told_at >= _SECONDS_BETWEEN_EVENTS:
            tell(Heartbeat(job.name, progress))
            told_at = time.monotonic()

    tell(Heartbeat(job.name, 0.0))
    try:
        from verbgym.agents.devices import set_up_cpu
        from verbgym.benchmarks.harness.training import train

        set_up_cpu(resources.threads)
        train(job.config, job.folder, resources, watch)
    except Exception as error:
        return Ending.of_error(job.name, error)
    finally:
        gc.collect()  # the next job of this worker needs the memory of this one's replay
    return Ending(job.name)
