"""What a worker does with one job, on this machine or on a node of a cluster."""

import gc
import time

from verbgym.benchmarks.harness.history import History
from verbgym.benchmarks.harness.resources import Resources
from verbgym.benchmarks.sweep.jobs import Ending, Heartbeat, Job, Listener

_SECONDS_BETWEEN_EVENTS = 0.5


def thread_limits(threads: int) -> dict[str, str]:
    """Return the environment variables for the libraries that would each take every core."""
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS", "RAYON")}


def run_job(job: Job, resources: Resources, tell: Listener) -> Ending:
    """Train one job, with a heartbeat now and then. An error becomes its ending."""
    told_at = time.monotonic()

    def watch(progress: float, history: History) -> None:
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
