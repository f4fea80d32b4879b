"""The training loop: logging, validation, the choice of weights, and checkpoints."""

import copy
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from verbgym.agents import Agent
from verbgym.agents.protocol import Tree
from verbgym.agents.runs.folder import RunFolder
from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.benchmarks.harness.evaluation import evaluate
from verbgym.benchmarks.harness.history import History
from verbgym.envs.errors import InputError

ROWS_PER_VALIDATION = 5
VALIDATION_REPEATS = 3
_FEWEST_STEPS_BETWEEN_ROWS = 200

Watcher = Callable[[float, History], None]
"""Is told the progress, from 0 to 1, after each piece of training."""


@dataclass
class Best:
    """The weights that have scored best on `valid`: the most points, then the fewest steps."""

    rank: list[float] = field(default_factory=lambda: [-math.inf])
    step: int = 0
    weights: Tree = field(default_factory=dict)
    falls: int = 0
    """Validations in a row with fewer points than the one before."""


class Run:
    def __init__(self, agent: Agent, folder: RunFolder, valid_envs: Any) -> None:
        self.agent, self.folder, self.valid_envs = agent, folder, valid_envs
        self.history, self.best, self.marks = History(), Best(weights=agent.get_weights()), 0
        if folder.resume.exists():
            self._restore(load_tree(folder.resume))
        folder.write_metrics(self.history.rows)

    @property
    def progress(self) -> float:
        settings = self.agent.settings
        done = (
            self.history.steps / settings.steps
            if settings.steps
            else self.history.episodes / settings.episodes
        )
        return min(done, 1.0) if self.agent.learns else 1.0

    def train(self, checkpoint_seconds: float, watch: Watcher) -> None:
        saved_at = time.monotonic()
        started = saved_at - self.history.seconds
        with _deferred_interrupts() as interrupted:
            while self.progress < 1:
                self.history.add(self.agent.train_step(self.progress))
                self.history.seconds = time.monotonic() - started
                self._log_if_due()
                watch(self.progress, self.history)
                if (
                    interrupted.is_set()
                    or time.monotonic() - saved_at >= checkpoint_seconds
                    or self.progress == 1
                ):
                    self._save()
                    saved_at = time.monotonic()
                if interrupted.is_set():
                    raise KeyboardInterrupt
        save_tree(self.folder.weights, self.best.weights)

    def _log_if_due(self) -> None:
        marks = math.floor(self.progress * self.agent.settings.validations * ROWS_PER_VALIDATION)
        since = self.history.steps - (self.history.latest("step") or 0)
        if self.progress < 1 and (marks == self.marks or since < _FEWEST_STEPS_BETWEEN_ROWS):
            return
        validation_due = marks // ROWS_PER_VALIDATION > self.marks // ROWS_PER_VALIDATION
        self.history.end_row(**(self._validate() if validation_due else {}))
        self.marks = marks
        self.folder.write_metrics(self.history.rows)

    def _validate(self) -> dict[str, float]:
        if self.valid_envs is None:  # with nothing to choose on, the last weights stand
            self.best = Best(step=self.history.steps, weights=copy.deepcopy(self.agent.get_weights()))
            return {}
        score = evaluate(self.agent, self.valid_envs, VALIDATION_REPEATS)
        rank = [score.points, -score.mean_steps]
        previous = self.history.latest("valid_points")
        self.best.falls = self.best.falls + 1 if previous is not None and score.points < previous else 0
        if rank >= self.best.rank:
            self.best = Best(rank, self.history.steps, copy.deepcopy(self.agent.get_weights()))
        elif self.best.falls == self.agent.settings.patience:
            self.agent.set_weights(copy.copy(self.best.weights))
            self.best.falls = 0
        return {
            "valid_points": score.points,
            "valid_success_rate": score.success_rate,
            "valid_steps": score.mean_steps,
        }

    def _restore(self, saved: Tree) -> None:
        try:
            self.agent.set_checkpoint(saved["agent"])
            self.history, self.best = History(**saved["history"]), Best(**saved["best"])
            self.marks = saved["marks"]
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{self.folder.resume} is not this run's; delete it to start again") from error

    def _save(self) -> None:
        state = {"history": vars(self.history), "best": vars(self.best), "marks": self.marks}
        save_tree(self.folder.resume, {"agent": self.agent.get_checkpoint(), **state})
        if self.best.step:
            save_tree(self.folder.weights, self.best.weights)


@contextmanager
def _deferred_interrupts() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that a checkpoint never holds half an update."""
    interrupted = threading.Event()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, lambda *_: interrupted.set()))
        yield interrupted
