"""Runs jobs as tasks of a Ray cluster. A task works in a temporary folder, and sends its files back."""

import logging
import signal
import tempfile
from collections.abc import Sequence
from dataclasses import replace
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
from verbgym.benchmarks.sweep.jobs import Ending, Job, Listener, run_job, thread_limits
from verbgym.benchmarks.sweep.transfer import Files
from verbgym.envs.errors import InputError, warn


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
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if not any(node.get("CPU", 0) >= resources.threads and node.get("GPU", 0) >= gpus for node in nodes):
            warn(f"No node has {resources.threads} CPUs and {gpus:g} GPUs; waiting for the cluster to grow.")
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        events = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
        task = ray.remote(num_cpus=resources.threads, num_gpus=gpus, max_retries=0)(_run_on_node)
        share = cache(
            lambda path, ends: (transfer.packed_name(path), ray.put(transfer.pack_input(path, ends)))
        )
        tasks = {}
        for job in jobs:
            inputs = {path: share(path, ends) for path, ends in transfer.list_inputs(job.config)}
            tasks[task.remote(job, resources, transfer.pack_run(job.folder), inputs, events)] = job
        _collect(tasks, events, tell)
    except RayError as error:
        raise InputError(f"lost the Ray cluster at {address}; the same command resumes ({error})") from error
    finally:
        ray.shutdown()  # which ends the tasks that are left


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


def _run_on_node(
    job: Job, resources: Resources, saved: Files, inputs: dict[str, tuple[str, Any]], events: Queue
) -> tuple[Ending, Files | None]:
    """`saved` is an interrupted run. `inputs` has, by path, a packed name and a reference to the files."""
    with tempfile.TemporaryDirectory(prefix="verbgym-") as root:
        for _, files in inputs.values():
            transfer.unpack(ray.get(files), Path(root, "inputs"))
        moved = {path: str(Path(root, "inputs", name)) for path, (name, _) in inputs.items()}
        job = Job(job.config.with_paths(lambda path: moved.get(path, path)), RunFolder(Path(root, job.name)))
        transfer.store_run(job, saved)
        sent = None

        def new_files() -> Files | None:
            nonlocal sent
            before, sent = sent, job.folder.resume.stat().st_mtime_ns if job.folder.resume.exists() else None
            return transfer.pack_run(job.folder) if sent != before or job.folder.finished else None

        new_files()  # the sweep has these already
        return run_job(job, resources, lambda event: events.put((event, new_files()))), new_files()
