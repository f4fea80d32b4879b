"""Threads for requests that may never come back."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue


class DaemonPool:
    """Runs each job at once, in an idle thread or else in a new one.

    The standard library's pool would keep the process alive after Ctrl-C, until its requests timed out.

    Args:
        patience: How many seconds an idle thread waits for a job before it ends.
    """

    def __init__(self, patience: float = 5.0) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._idle, self._patience = threading.Semaphore(0), patience

    def submit(self, job: Callable[[], None]) -> None:
        """Start `job`, which must handle its own errors."""
        self._jobs.put(job)
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=self._patience)()
                self._idle.release()
            except Empty:
                if self._idle.acquire(blocking=False):  # otherwise a job has just been promised this thread
                    return
