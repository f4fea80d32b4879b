"""`verbgym sweep`."""

import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import tyro

from verbgym.agents.runs.config import RunConfig
from verbgym.benchmarks.harness.display import say
from verbgym.benchmarks.harness.env_flags import parse_assignment
from verbgym.benchmarks.harness.resources import Resources
from verbgym.benchmarks.sweep.display import SweepDisplay
from verbgym.benchmarks.sweep.grid import check_agents, find_grid, read_grid
from verbgym.benchmarks.sweep.jobs import ERROR_FILE, Job, make_jobs
from verbgym.benchmarks.sweep.local import run_locally
from verbgym.envs.errors import InputError, check_choice, require_extra


def command(
    suite: Annotated[str, tyro.conf.arg(metavar="SUITE")],
    /,
    out: Path | None = None,
    agents: tuple[str, ...] = (),
    envs: tuple[str, ...] = (),
    seeds: tuple[int, ...] = (),
    preset: str | None = None,
    steps: int | None = None,
    changes: Annotated[tuple[str, ...], tyro.conf.arg(name="set", metavar="NAME=VALUE ...")] = (),
    workers: int | None = None,
    ray: str | None = None,
    gpus: float = 0.0,
    resources: tyro.conf.OmitArgPrefixes[Resources] = Resources(),  # noqa: B008
    dry_run: bool = False,
) -> None:
    """Train every run of a suite or grid. The same command skips finished runs and resumes the others.

    Args:
        suite: cooking, virtualhome, montezuma, montezuma-scale, shaping, smoke, or your own TOML file.
        out: The folder of the run folders. The default is runs/SUITE.
        agents: Only the grid's runs of these agents.
        envs: Only the grid's runs on these envs.
        seeds: Use these in place of the grid's seeds.
        preset: Use this in place of the grid's preset.
        steps: Use this in place of each run's budget.
        changes: Settings or env arguments in place of the grid's, such as `width=64` or `gamma=[0.9,0.99]`.
        workers: Local runs at a time. By default one for each GPU, or else the cores divided by --threads.
        ray: The address of a Ray cluster to train on. Each run asks it for --threads CPUs.
        gpus: The GPUs that each run asks Ray for. 0.25 puts four runs on one.
        dry_run: Check the grid and list its runs.
    """
    settings = dict(map(parse_assignment, changes)) | ({} if steps is None else {"steps": steps})
    given = {"seeds": list(seeds), "preset": preset, "settings": settings}
    overrides = {key: value for key, value in given.items() if value}
    grid = find_grid(suite)
    out = out or Path("runs", grid.stem)
    jobs = make_jobs(_only(_only(read_grid(grid, overrides), "agent", agents), "env", envs), out)
    for job in jobs:
        job.check()
    run = _choose_runner(resources, workers, ray, gpus)
    left = [job for job in jobs if not job.folder.finished]
    check_agents(grid, [job.config for job in left])
    say(f"{suite}: {len(jobs) - len(left)} of {len(jobs)} runs are finished")
    sys.stdout.flush()
    if dry_run:
        for job in jobs:
            print(f"{'finished' if job.folder.finished else 'to run':10}{job.name}")
        return
    if left:
        out.mkdir(parents=True, exist_ok=True)
        _run_all(left, run)
    say(f"Every run is finished. For the tables and curves: verbgym report {out}")


def _only(configs: list[RunConfig], key: str, chosen: Sequence[str]) -> list[RunConfig]:
    for value in chosen:
        check_choice(f"{key} of this grid", value, dict.fromkeys(getattr(c, key) for c in configs))
    return [config for config in configs if not chosen or getattr(config, key) in chosen]


def _choose_runner(
    resources: Resources, workers: int | None, address: str | None, gpus: float
) -> Callable[..., None]:
    if address is None:
        require_extra("agents", "torch", "safetensors", "filelock")
        if gpus:
            raise InputError("--gpus is a request to Ray; on this machine, use --device and --workers")
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}")
        return partial(run_locally, resources=resources, count=workers)
    require_extra("ray", "ray", "filelock")
    if workers is not None:
        raise InputError("--workers counts local processes; Ray starts as many runs as its nodes can hold")
    if not (0 <= gpus <= 1 or (gpus > 1 and float(gpus).is_integer())):
        raise InputError(f"gpus must be a share from 0 to 1 or a whole number, not {gpus}")
    if address.startswith("ray://"):
        require_extra("ray", "grpc")
    if resources.device.startswith("cuda") and not gpus:
        raise InputError("to train on a cluster's GPUs, ask for them with --gpus")
    from verbgym.benchmarks.sweep.cluster import run_on_ray

    return partial(run_on_ray, resources=resources, address=address, gpus=gpus)


def _run_all(jobs: list[Job], run: Callable[..., None]) -> None:
    display = SweepDisplay(jobs)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's way to say Ctrl-C
    try:
        with display.bars:
            run(jobs, tell=display.tell)
    except KeyboardInterrupt:
        print("Stopped. The same command resumes the sweep.", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
    if display.failures:
        causes = "".join(f"\n  {ending.name}: {ending.failure}" for ending in display.failures)
        raise InputError(
            f"{len(display.failures)} of {len(jobs)} runs failed; the same command tries them again. "
            f"Each one's folder has the details, in {ERROR_FILE}.{causes}"
        )
