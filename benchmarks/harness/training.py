"""One run, from its config to its finished folder."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from typing import Any

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import Provenance, RunFolder
from verbgym.agents.runs.loading import check_language_models, hub_revisions
from verbgym.agents.runs.result import Result, Score
from verbgym.benchmarks.harness.curve import draw_curve
from verbgym.benchmarks.harness.evaluation import REPEATS, Evaluation, score
from verbgym.benchmarks.harness.held_out import Tasks, list_tasks
from verbgym.benchmarks.harness.history import History
from verbgym.benchmarks.harness.loop import VALIDATION_REPEATS, Loop, Watcher
from verbgym.benchmarks.harness.process import catching_signals, own_process
from verbgym.benchmarks.harness.resources import Resources
from verbgym.envs.errors import InputError
from verbgym.envs.sharing import sharing

_TRAIN_EPISODES = 2000
"""The last score on `train` repeats each task less often where that would take more episodes than this."""


def train(
    config: RunConfig,
    folder: RunFolder,
    resources: Resources,
    watch: Watcher = lambda progress, history: None,
) -> Result:
    """Start or resume the run, and return its result. A finished run is left as it is."""
    now = config.with_digests()
    if changes := config.changed_files(now):
        raise InputError(f"the files of this run have changed since it was planned: {'; '.join(changes)}")
    folder.check_fits(now)
    if not folder.finished:
        with own_process(resources.threads, config.seed), sharing(), ExitStack() as stack:
            _train(now, folder, resources.on_a_device(now), watch, stack)
    return folder.read_result()


def _train(
    config: RunConfig, folder: RunFolder, resources: Resources, watch: Watcher, stack: ExitStack
) -> None:
    def make_envs(count: int, **options: Any) -> Any:
        return stack.enter_context(closing(config.description.make_vec(count, **options)))

    # Everything that can be refused is built before the folder is touched.
    scored = list_tasks(config)
    check_language_models(folder, config)
    agent = config.make_agent(make_envs(1), resources.device)
    for name in config.evaluation_sets:
        config.make_agent(scored[name].probe, resources.device).set_weights(agent.get_weights())
    agent.start_training(make_envs)
    validation = None
    if agent.learns and config.description.family.text:
        tasks = scored.get("valid", scored["train"])
        validation = stack.enter_context(closing(Evaluation(agent, tasks, VALIDATION_REPEATS)))
    provenance = Provenance(hub_revisions(config), list(scored["train"].keys))
    if folder.read_provenance().training_tasks not in (None, provenance.training_tasks):
        raise InputError(f"{folder.path} began on other tasks than {config.description} gives now")

    stack.enter_context(folder.claim(config, provenance))
    if folder.finished:  # another process has finished it meanwhile
        return
    loop = Loop(agent, config, folder, validation)
    if resources.tensorboard:
        watch = stack.enter_context(_with_event_log(watch, folder))
    loop.train(resources.checkpoint_seconds, watch)
    try:
        with catching_signals(deferred=False):
            scores = {name: _score_weights(loop, tasks, resources.device) for name, tasks in scored.items()}
    except BaseException:
        loop.save()  # so that the training is not lost
        raise
    with catching_signals():
        finish(
            folder,
            config,
            resources,
            scores,
            loop.history,
            {"best_step": loop.best.step, **agent.final_metrics()},
        )


def _score_weights(loop: Loop, tasks: Tasks, device: str) -> Score:
    """A new agent has the generators that `verbgym eval` will start with, and so gets the same score."""
    agent = loop.config.make_agent(tasks.probe, device)
    agent.set_weights(loop.folder.read_weights())
    if tasks.name == "train" and tasks.keys:
        return score(agent, tasks, min(REPEATS, math.ceil(_TRAIN_EPISODES / len(tasks.keys))))
    return score(agent, tasks)


def finish(
    folder: RunFolder,
    config: RunConfig,
    resources: Resources,
    scores: dict[str, Score],
    history: History,
    more: dict[str, Any],
) -> None:
    """Write the result, with `more` values among its own, and drop the state to resume from."""
    totals = {"steps": history.steps, "episodes": history.episodes, "successes": history.successes}
    totals |= {"success_auc": history.success_area, "seconds": round(history.seconds, 1)}  # type: ignore[dict-item]
    result = {
        **more,
        **asdict(config),
        **{"device": resources.device, "threads": resources.threads, **totals},
        "scores": {name: one.figures() for name, one in scores.items()},
        "curve": history.curve(),
    }
    if not config.evaluation:
        draw_curve(result, folder.curve)
    folder.write_result(result)
    folder.resume.unlink(missing_ok=True)


@contextmanager
def _with_event_log(watch: Watcher, folder: RunFolder) -> Iterator[Watcher]:
    from verbgym.benchmarks.harness.event_log import EventLog

    def log_and_watch(progress: float, history: History) -> None:
        log.update(history)
        watch(progress, history)

    with closing(EventLog(folder.events)) as log:
        yield log_and_watch
