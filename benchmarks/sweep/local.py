"""Runs jobs on processes of this machine. Each takes job after job, so that it imports torch once."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait

from verbgym.benchmarks.harness.resources import Resources
from verbgym.benchmarks.sweep.jobs import Ending, Event, Job, Listener
from verbgym.benchmarks.sweep.worker import run_job, thread_limits

_SECONDS_TO_STOP = 30


def default_workers(threads: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores // threads)


def run_locally(jobs: Sequence[Job], resources: Resources, count: int, tell: Listener) -> None:
    os.environ.update(thread_limits(resources.threads))  # a worker reads them as it starts
    waiting = deque(jobs)
    workers = [Worker(slot, resources) for slot in range(min(count, len(jobs)))]
    try:
        for worker in workers:
            worker.take(waiting.popleft())
        while busy := {worker.pipe: worker for worker in workers if worker.job}:
            ready = wait(busy, timeout=1)
            # A dead worker's pipe stays silent if a process that its agent started holds it open.
            for worker in [w for pipe, w in busy.items() if pipe in ready or not w.process.is_alive()]:
                tell(worker.receive())
                if not worker.job and waiting:
                    worker.take(waiting.popleft())
    finally:
        for worker in workers:
            worker.process.terminate()  # a run that is training saves its checkpoint first
        for worker in workers:
            worker.process.join(_SECONDS_TO_STOP)
            worker.process.kill()


class Worker:
    def __init__(self, slot: int, resources: Resources) -> None:
        self.slot, self.resources = slot, resources
        self.job: Job | None = None
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, self.slot, self.resources))
        self.process.start()
        far_end.close()

    def take(self, job: Job) -> None:
        if not self.process.is_alive():
            self._start()
        self.job = job
        with suppress(ConnectionError):  # `receive` reports the death
            self.pipe.send(job)

    def receive(self) -> Event:
        assert self.job
        event = None
        with suppress(EOFError, OSError):
            event = self.pipe.recv() if self.pipe.poll() else None
        if event is None:
            self.process.join()
            event = Ending(self.job.name, f"its worker died, with exit code {self.process.exitcode}")
        if isinstance(event, Ending):
            self.job = None
            if event.failure:  # it may have left the process in a bad state, as a CUDA error does
                self.process.kill()
                self.process.join()
        return event


def _serve(pipe: Connection, slot: int, resources: Resources) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep passes Ctrl-C on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    import torch

    if resources.device == "auto" and (gpus := torch.cuda.device_count()) > 1:
        resources = replace(resources, device=f"cuda:{slot % gpus}")
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        while True:
            pipe.send(run_job(pipe.recv(), resources, pipe.send))


def _end_with_parent() -> None:
    """A sweep that is killed cannot stop its workers. Every file is written whole, so they just go."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
