"""Runs jobs as tasks of a Ray cluster. A task works in a temporary folder, and sends its files back."""

import logging
import signal
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.resources import Resources
from verbgym.benchmarks.sweep import transfer
from verbgym.benchmarks.sweep.jobs import Ending, Event, Job, Listener
from verbgym.benchmarks.sweep.transfer import Files
from verbgym.benchmarks.sweep.worker import run_job, thread_limits
from verbgym.envs.errors import InputError
from verbgym.envs.inputs import Suffixes


@dataclass(frozen=True)
class Submission:
    """All that a node needs for one job."""

    job: Job
    resources: Resources
    saved: Files
    """The folder of an interrupted run."""
    inputs: dict[str, tuple[str, Any]]
    """By the path in the config: its name among its packed files, and Ray's reference to those."""


def run_on_ray(jobs: Sequence[Job], resources: Resources, address: str, gpus: float, tell: Listener) -> None:
    """Train every job on the cluster at `address`, asking for `gpus` GPUs for each."""
    if not gpus and resources.device == "auto":
        resources = replace(resources, device="cpu")  # a node's GPUs belong to the tasks that asked for them
    modules = transfer.user_modules([job.config for job in jobs])
    runtime = {"env_vars": thread_limits(resources.threads), **({"py_modules": modules} if modules else {})}
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, runtime_env=runtime, logging_level=logging.ERROR)
    except (ValueError, ConnectionError, RuntimeError, RayError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from error
    signal.signal(signal.SIGTERM, on_sigterm)  # Ray has put its own handler in place of ours
    try:
        _warn_if_no_node_fits({"CPU": resources.threads, "GPU": gpus})
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        events = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
        task = ray.remote(num_cpus=resources.threads, num_gpus=gpus, max_retries=0)(_run_on_node)
        tasks = {
            task.remote(submission, events): submission.job
            for submission in _make_submissions(jobs, resources)
        }
        _collect(tasks, events, tell)
    except RayError as error:
        raise InputError(f"lost the Ray cluster at {address}; the same command resumes ({error})") from error
    finally:
        ray.shutdown()  # which ends the tasks that are left


def _warn_if_no_node_fits(needs: dict[str, float]) -> None:
    """It is no error, since a cluster may grow on demand."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not any(all(node.get(kind, 0) >= count for kind, count in needs.items()) for node in nodes):
        print(f"No node has {needs['CPU']} CPUs and {needs['GPU']:g} GPUs; waiting for one.", file=sys.stderr)


def _make_submissions(jobs: Sequence[Job], resources: Resources) -> list[Submission]:
    @cache
    def share(path: str, suffixes: Suffixes) -> tuple[str, Any]:
        return transfer.packed_name(path), ray.put(transfer.pack_input(path, suffixes))

    return [
        Submission(
            job,
            resources,
            transfer.pack_run(job.folder),
            {path: share(path, ends) for path, ends in transfer.input_paths(job.config).items()},
        )
        for job in jobs
    ]


def _collect(tasks: dict[Any, Job], events: Queue, tell: Listener) -> None:
    jobs = {job.name: job for job in tasks.values()}
    while tasks:
        ended, _ = ray.wait(list(tasks), timeout=0.5)
        messages = events.get_nowait_batch(events.size())  # a task's last checkpoint comes before its ending
        for task in ended:
            name = tasks.pop(task).name
            try:
                messages.append(ray.get(task))
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                messages.append((replace(Ending.of_error(name, cause), details=str(error)), None))
        for event, files in messages:
            if files:
                transfer.store_run(jobs[event.name], files)
            tell(event)


def _run_on_node(submission: Submission, events: Queue) -> tuple[Ending, Files | None]:
    with tempfile.TemporaryDirectory(prefix="verbgym-") as root:
        job = _unpack(submission, Path(root))
        sent = _saved_at(job.folder)

        def changed_files() -> Files | None:
            nonlocal sent
            before, sent = sent, _saved_at(job.folder)
            return transfer.pack_run(job.folder) if sent != before or job.folder.finished else None

        def tell(event: Event) -> None:
            events.put((event, changed_files()))

        return run_job(job, submission.resources, tell), changed_files()


def _unpack(submission: Submission, root: Path) -> Job:
    for _, files in submission.inputs.values():
        transfer.unpack(ray.get(files), root / "inputs")
    moved = {path: str(root / "inputs" / name) for path, (name, _) in submission.inputs.items()}
    config = submission.job.config.with_paths(lambda path: moved.get(path, path))
    job = Job(config, RunFolder(root / submission.job.name))
    transfer.store_run(job, submission.saved)
    return job


def _saved_at(folder: RunFolder) -> int | None:
    return folder.resume.stat().st_mtime_ns if folder.resume.exists() else None
