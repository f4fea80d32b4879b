"""One measurement."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    """How fast one task runs through one interface."""

    task: str
    interface: str
    per_second: float
    """Env steps, or updates."""


def rate(work: Callable[[], int], seconds: float, clock: Callable[[], float] = time.thread_time) -> float:
    """`work` returns how much it did. It runs once untimed, to fill caches.

    The default clock is this thread's CPU time, which other programs hardly disturb.
    """
    work()
    done, start = 0, clock()
    while True:
        done += work()
        if (elapsed := clock() - start) >= seconds:
            return done / elapsed
