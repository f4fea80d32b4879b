"""Runs jobs on processes of this machine. Each takes job after job, so that it imports torch once."""

import _thread
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice
from multiprocessing.connection import Connection, wait

from verbgym.benchmarks.harness.resources import Resources, suits_a_cpu
from verbgym.benchmarks.sweep.jobs import Ending, Event, Job, Listener, run_job, thread_limits
from verbgym.envs.errors import warn

_SECONDS_TO_STOP = 30
_SPAWN = multiprocessing.get_context("spawn")


def run_locally(jobs: Sequence[Job], resources: Resources, count: int | None, tell: Listener) -> None:
    """Train every job, `count` at a time: by default one on each GPU, or as many as the cores hold."""
    os.environ.update(thread_limits(resources.threads))  # a worker reads them as it starts
    cards = ["cpu"]
    all_small = resources.device == "auto" and all(suits_a_cpu(job.config) for job in jobs)
    if resources.device != "cpu" and not all_small:
        with ProcessPoolExecutor(1, _SPAWN) as pool:  # a process that has tried a card keeps memory on it
            cards = pool.submit(_find_cards, resources.device).result()
    devices = assign_devices(cards, count, max(1, _count_cores() // resources.threads))[: len(jobs)]
    warn(f"Training {len(devices)} at a time on {', '.join(dict.fromkeys(devices))}.")
    waiting, workers = list(jobs), [Worker(replace(resources, device=device)) for device in devices]
    try:
        for worker in workers:
            worker.take(waiting.pop(0))
        while busy := {worker.pipe: worker for worker in workers if worker.job}:
            ready = wait(busy, timeout=1)
            # A dead worker's pipe stays silent if a process that its agent started holds it open.
            for worker in [w for pipe, w in busy.items() if pipe in ready or not w.process.is_alive()]:
                tell(worker.receive())
                if not worker.job and waiting:
                    worker.take(waiting.pop(0))
    finally:
        for worker in workers:
            with suppress(OSError):  # not terminate(), which on Windows gives no time to save a checkpoint
                worker.stop.send(True)
        for worker in workers:
            worker.process.join(_SECONDS_TO_STOP if worker.job else 0)
            worker.process.kill()


def assign_devices(cards: list[str], count: int | None, room: int) -> list[str]:
    """Return the device of each worker, on a machine whose cores have `room` for so many workers."""
    return list(islice(cycle(cards), count or (room if cards == ["cpu"] else min(len(cards), room))))


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _find_cards(device: str) -> list[str]:
    from verbgym.agents.devices import choose_device, list_cards

    return list_cards(choose_device(device))


class Worker:
    """A worker is a process that trains one job at a time on one device. It is restarted if it dies."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self.job: Job | None = None
        self._start()

    def _start(self) -> None:
        (self.pipe, far_end), (stopping, self.stop) = _SPAWN.Pipe(), _SPAWN.Pipe(duplex=False)
        self.process = _SPAWN.Process(target=_serve, args=(far_end, stopping, self.resources))
        with far_end, stopping:
            self.process.start()

    def take(self, job: Job) -> None:
        """Begin a job."""
        if not self.process.is_alive():
            self._start()
        self.job = job
        with suppress(ConnectionError):  # `receive` reports the death
            self.pipe.send(job)

    def receive(self) -> Event:
        """Return the next event of the job, which is its failure if the process has died."""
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


def _serve(pipe: Connection, stopping: Connection, resources: Resources) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the sweep passes Ctrl-C on
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_obey, args=(stopping,), daemon=True).start()
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        while True:
            pipe.send(run_job(pipe.recv(), resources, pipe.send))


def _obey(stopping: Connection) -> None:
    """Save and stop when told to. If the sweep is killed, just go: every file is written whole."""
    with suppress(EOFError, OSError):
        while stopping.recv():
            _thread.interrupt_main(signal.SIGTERM)
    os._exit(1)
