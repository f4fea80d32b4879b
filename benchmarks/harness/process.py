"""The state of the whole process that a run needs for a while. Each is put back afterwards."""

import random
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch


@contextmanager
def own_process(threads: int, seed: int) -> Iterator[None]:
    """Set torch's threads, and seed the global generators, which a user's agent or env may draw from."""
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.enter_context(torch.random.fork_rng(devices=[]))
        torch.set_num_threads(threads)
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def catching_signals(deferred: bool = True) -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list, or unless `deferred`, raise `KeyboardInterrupt` for both."""
    caught: list[int] = []
    handler = (lambda number, _: caught.append(number)) if deferred else signal.default_int_handler
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, handler) or signal.SIG_DFL)
        yield caught
