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
from verbgym.benchmarks.sweep import parcels
from verbgym.benchmarks.sweep.jobs import Ending, Event, Job, Listener
from verbgym.benchmarks.sweep.parcels import Parcel
from verbgym.benchmarks.sweep.worker import run_job, thread_limits
from verbgym.envs.errors import InputError


@dataclass(frozen=True)
class Order:
    """All that a node needs for one job."""

    job: Job
    resources: Resources
    saved: Parcel
    """The folder of an interrupted run."""
    inputs: dict[str, tuple[str, Any]]
    """By the path in the config: its name in its parcel, and Ray's reference to that."""


def run_on_ray(jobs: Sequence[Job], resources: Resources, address: str, gpus: float, tell: Listener) -> None:
    if not gpus and resources.device == "auto":
        resources = replace(resources, device="cpu")  # a node's GPUs belong to the tasks that asked for them
    modules = parcels.user_modules(job.config for job in jobs)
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
        mail = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
        task = ray.remote(num_cpus=resources.threads, num_gpus=gpus, max_retries=0)(_run_on_node)
        tasks = {task.remote(order, mail): order.job for order in _make_orders(jobs, resources)}
        _collect(tasks, mail, tell)
    except RayError as error:
        raise InputError(f"lost the Ray cluster at {address}; the same command resumes ({error})") from error
    finally:
        ray.shutdown()  # which ends the tasks that are left


def _warn_if_no_node_fits(needs: dict[str, float]) -> None:
    """It is no error, since a cluster may grow on demand."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not any(all(node.get(kind, 0) >= count for kind, count in needs.items()) for node in nodes):
        print(f"No node has {needs['CPU']} CPUs and {needs['GPU']:g} GPUs; waiting for one.", file=sys.stderr)


def _make_orders(jobs: Sequence[Job], resources: Resources) -> list[Order]:
    @cache
    def share(path: str) -> tuple[str, Any]:
        return parcels.packed_name(path), ray.put(parcels.pack_input(path))

    return [
        Order(
            job,
            resources,
            parcels.pack_run(job.folder),
            {p: share(p) for p in parcels.input_paths(job.config)},
        )
        for job in jobs
    ]


def _collect(tasks: dict[Any, Job], mail: Queue, tell: Listener) -> None:
    jobs = {job.name: job for job in tasks.values()}
    while tasks:
        ended, _ = ray.wait(list(tasks), timeout=0.5)
        letters = mail.get_nowait_batch(mail.size())  # a task's last checkpoint comes before its ending
        for task in ended:
            name = tasks.pop(task).name
            try:
                letters.append(ray.get(task))
            except RayError as error:
                cause = error.cause if isinstance(error, RayTaskError) else error
                letters.append((replace(Ending.of_error(name, cause), details=str(error)), None))
        for event, parcel in letters:
            if parcel:
                parcels.store_run(jobs[event.name], parcel)
            tell(event)


def _run_on_node(order: Order, mail: Queue) -> tuple[Ending, Parcel | None]:
    with tempfile.TemporaryDirectory(prefix="verbgym-") as root:
        job = _unpack_order(order, Path(root))
        sent = _saved_at(job.folder)

        def changed_files() -> Parcel | None:
            nonlocal sent
            before, sent = sent, _saved_at(job.folder)
            return parcels.pack_run(job.folder) if sent != before or job.folder.finished else None

        def tell(event: Event) -> None:
            mail.put((event, changed_files()))

        return run_job(job, order.resources, tell), changed_files()


def _unpack_order(order: Order, root: Path) -> Job:
    for _, parcel in order.inputs.values():
        parcels.unpack(ray.get(parcel), root / "inputs")
    moved = {path: str(root / "inputs" / name) for path, (name, _) in order.inputs.items()}
    config = order.job.config.with_paths(lambda path: moved.get(path, path))
    job = Job(config, RunFolder(root / order.job.name))
    parcels.store_run(job, order.saved)
    return job


def _saved_at(folder: RunFolder) -> int | None:
    return folder.resume.stat().st_mtime_ns if folder.resume.exists() else None
