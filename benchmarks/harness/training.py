"""One run, from its config to its finished folder."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from typing import Any

from verbgym.agents.devices import choose_device, set_up_cpu
from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.catalog import has_splits
from verbgym.benchmarks.harness.curve import draw_curve
from verbgym.benchmarks.harness.evaluation import (
    evaluate_run,
    list_splits,
    make_envs,
    make_evaluation_envs,
)
from verbgym.benchmarks.harness.history import History
from verbgym.benchmarks.harness.loop import VALIDATION_REPEATS, Run, Watcher
from verbgym.benchmarks.harness.resources import Resources

_CURVE_KEYS = (
    "step",
    "episodes",
    "seconds",
    "train_points",
    "train_success_rate",
    "valid_points",
    "valid_success_rate",
)


def train(
    config: RunConfig,
    folder: RunFolder,
    resources: Resources,
    watch: Watcher = lambda progress, history: None,
) -> dict[str, Any]:
    """Start or resume the run, and return its result. A finished run is left as it is."""
    folder.check_fits(config)
    if folder.finished:
        return folder.read_result()
    set_up_cpu(resources.threads)
    device = choose_device(resources.device)
    with ExitStack() as stack:
        # Everything that can be refused is built before the folder is touched.
        envs = stack.enter_context(closing(make_envs(config, 1)))
        splits = list_splits(envs)
        agent = config.make_agent(envs, device)
        agent.start_training(
            lambda count, **options: stack.enter_context(closing(make_envs(config, count, **options)))
        )
        valid = None
        if has_splits(config.env):
            valid = stack.enter_context(closing(make_evaluation_envs(config, "valid", VALIDATION_REPEATS)))
        stack.enter_context(folder.claim(config))
        if not folder.finished:  # another process may have finished it meanwhile
            run = Run(agent, folder, valid)
            if resources.tensorboard:
                watch = stack.enter_context(_with_event_log(watch, folder))
            run.train(resources.checkpoint_seconds, watch)
            scores = {split: asdict(evaluate_run(folder, config, split, device)) for split in splits}
            _finish(run, config, scores, {"device": device, "threads": resources.threads})
    return folder.read_result()


def _finish(run: Run, config: RunConfig, scores: dict[str, Any], machine: dict[str, Any]) -> None:
    history = run.history
    result = {
        **asdict(config),
        **machine,
        "steps": history.steps,
        "episodes": history.episodes,
        "successes": history.successes,
        "success_auc": history.success_area,
        **run.agent.final_metrics(),
        "seconds": round(history.seconds, 1),
        "best_step": run.best.step,
        "scores": scores,
        "curve": {key: [_rounded(row.get(key)) for row in history.rows] for key in _CURVE_KEYS},
    }
    draw_curve(result, run.folder.curve)
    run.folder.write_result(result)
    run.folder.resume.unlink(missing_ok=True)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


@contextmanager
def _with_event_log(watch: Watcher, folder: RunFolder) -> Iterator[Watcher]:
    from verbgym.benchmarks.harness.event_log import EventLog

    def log_and_watch(progress: float, history: History) -> None:
        log.update(history)
        watch(progress, history)

    with closing(EventLog(folder.events)) as log:
        yield log_and_watch
