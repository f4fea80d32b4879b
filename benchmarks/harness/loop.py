"""The training loop: logging, validation, the choice of weights, and checkpoints."""

import copy
import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from verbgym.agents import Agent
from verbgym.agents.protocol import Tree
from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import MAX_JSON_BYTES, RunFolder, as_training_scores, parse_config
from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.benchmarks.harness.evaluation import Evaluation
from verbgym.benchmarks.harness.history import History
from verbgym.benchmarks.harness.process import catching_signals
from verbgym.envs.errors import InputError
from verbgym.envs.files import read_bytes

ROWS_PER_VALIDATION = 5
VALIDATION_REPEATS = 3
_FEWEST_STEPS_BETWEEN_ROWS = 200
_SECONDS_BETWEEN_LOGS = 2.0

Watcher = Callable[[float, History], None]
"""Is told the progress, from 0 to 1, after each piece of training."""


@dataclass
class Best:
    """These are the weights that have scored best in validation: the most points, then the fewest steps."""

    rank: list[float] = field(default_factory=lambda: [-math.inf])
    step: int = 0
    weights: Tree = field(default_factory=dict)
    falls: int = 0
    """Validations in a row with fewer points than the one before."""


class Loop:
    """The loop trains an agent to the end of its budget, from where its folder says that it stopped."""

    def __init__(
        self, agent: Agent, config: RunConfig, folder: RunFolder, validation: Evaluation | None
    ) -> None:
        self.agent, self.config, self.folder, self.validation = agent, config, folder, validation
        self.history, self.best, self.marks = History(), Best(weights=agent.get_weights()), 0
        self._prefix = "valid" if validation and validation.tasks.name == "valid" else "train_eval"
        if saved := read_resume(folder, config):
            self._restore(saved)
        folder.write_metrics(self.history.rows)

    @property
    def progress(self) -> float:
        """Return the share of the budget that has been spent."""
        settings, history = self.agent.settings, self.history
        done = history.steps / settings.steps if settings.steps else history.episodes / settings.episodes
        return min(done, 1.0) if self.agent.learns else 1.0

    def train(self, checkpoint_seconds: float, watch: Watcher) -> None:
        """Train, and store the chosen weights. Ctrl-C and SIGTERM wait for a whole update, and save first."""
        saved_at = logged_at = time.monotonic()
        started = saved_at - self.history.seconds
        with catching_signals() as interrupted:
            while self.progress < 1:
                self.history.add(self.agent.train_step(self.progress))
                self.history.seconds = time.monotonic() - started
                self._end_row_if_due()
                watch(self.progress, self.history)
                if interrupted or (time.monotonic() - saved_at >= checkpoint_seconds and self.progress < 1):
                    self.save()
                    saved_at = logged_at = time.monotonic()
                elif time.monotonic() - logged_at >= _SECONDS_BETWEEN_LOGS:
                    self.folder.write_metrics(self.history.rows)
                    logged_at = time.monotonic()
                if interrupted:
                    raise KeyboardInterrupt
        self.folder.write_metrics(self.history.rows)
        save_tree(self.folder.weights, self.best.weights)

    def save(self) -> None:
        """Store all that is needed to resume, and the best weights so far."""
        self.folder.write_metrics(self.history.rows)
        state = {"history": vars(self.history), "best": vars(self.best), "marks": self.marks}
        write_resume(self.folder, self.config, {"agent": self.agent.get_checkpoint(), **state})
        if self.best.step:
            save_tree(self.folder.weights, self.best.weights)

    def _end_row_if_due(self) -> None:
        marks = math.floor(self.progress * self.agent.settings.validations * ROWS_PER_VALIDATION)
        since = self.history.steps - (self.history.latest("step") or 0)
        if self.progress < 1 and (marks == self.marks or since < _FEWEST_STEPS_BETWEEN_ROWS):
            return
        validation_due = marks // ROWS_PER_VALIDATION > self.marks // ROWS_PER_VALIDATION
        self.history.end_row(**(self._validate() if validation_due else {}))
        self.marks = marks

    def _validate(self) -> dict[str, float]:
        if self.validation is None:  # with nothing to choose on, the last weights stand
            self.best = Best(step=self.history.steps, weights=copy.deepcopy(self.agent.get_weights()))
            return {}
        score = self.validation.score(cut_loops=True)
        rank = [score.points, -score.mean_steps]
        previous = self.history.latest(f"{self._prefix}_points")
        self.best.falls = self.best.falls + 1 if previous is not None and score.points < previous else 0
        if rank >= self.best.rank:
            self.best = Best(rank, self.history.steps, copy.deepcopy(self.agent.get_weights()))
        elif self.best.falls == self.agent.settings.patience:
            self.agent.set_weights(copy.copy(self.best.weights))
            self.best.falls = 0
        figures = {"points": score.points, "success_rate": score.success_rate, "steps": score.mean_steps}
        return {f"{self._prefix}_{name}": value for name, value in figures.items()}

    def _restore(self, saved: Tree) -> None:
        try:
            self.agent.set_checkpoint(saved["agent"])
            self.history, self.best = History(**saved["history"]), Best(**saved["best"])
            self.marks = saved["marks"]
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{self.folder.resume} is not this run's; delete it to start again") from error
        if self._prefix != "valid":
            self.history.rows = list(map(as_training_scores, self.history.rows))


def write_resume(folder: RunFolder, config: RunConfig, state: Tree) -> None:
    """Store a run's state, with its config so that no other run can take it up."""
    save_tree(folder.resume, {"config": json.dumps(asdict(config)), **state})


def read_resume(folder: RunFolder, config: RunConfig) -> Tree | None:
    """Return what `write_resume` stored, if anything, and refuse the state of another run or seed."""
    if not folder.resume.exists():
        return None
    saved, differences = load_tree(folder.resume), []
    if "config" in saved:
        differences = parse_config(json.loads(saved["config"]), folder.resume).differences(config)
    elif "history" in saved and folder.metrics.exists():  # in format 1, only the rows tell whose it is
        logged = read_bytes(folder.metrics, MAX_JSON_BYTES).replace(b"train_eval_", b"valid_").splitlines()
        if any(
            json.dumps(row).encode() != line
            for row, line in zip(saved["history"]["rows"], logged, strict=False)
        ):
            differences = [f"its metrics are not those in {folder.metrics.name}"]
    if differences:
        raise InputError(
            f"{folder.resume} is of another run ({'; '.join(differences)}); delete it to start again"
        )
    return saved
