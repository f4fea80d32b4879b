"""One evaluation on request: of whom, on which tasks, and where its result is kept."""

import hashlib
import os
import time
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from verbgym.agents import Agent, load
from verbgym.agents.llm.agent import LlmAgent
from verbgym.agents.protocol import TextEnvironment
from verbgym.agents.runs.config import EvaluationSet, RunConfig
from verbgym.agents.runs.folder import Provenance, RunFolder
from verbgym.agents.runs.loading import check_language_models, hub_revisions
from verbgym.agents.runs.result import Score
from verbgym.benchmarks.harness.catalog import DEFAULT_ENV, find_benchmark, names_an_agent
from verbgym.benchmarks.harness.conversations import TRANSCRIPTS, as_stored, converse
from verbgym.benchmarks.harness.evaluation import Evaluation, Outcomes
from verbgym.benchmarks.harness.held_out import Tasks, choose_tasks, name_held_out, tasks_of_run
from verbgym.benchmarks.harness.history import History
from verbgym.benchmarks.harness.loop import Watcher, read_resume, write_resume
from verbgym.benchmarks.harness.process import catching_signals, own_process
from verbgym.benchmarks.harness.resources import Resources
from verbgym.benchmarks.harness.training import finish
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.envs.inputs import digest_files
from verbgym.envs.sharing import sharing


@dataclass(frozen=True)
class Subject:
    """The subject is the agent that is evaluated.

    Args:
        env: The env that the agent plays unless it is given another.
        make_agent: From an env and a device, the agent.
        config: What a stored result says of the agent. An `Agent` object has none.
        run: The folder of the weights, if the agent has been trained.
    """

    env: EnvDescription
    seed: int
    make_agent: Callable[[Any, str], Agent]
    config: RunConfig | None = None
    run: RunFolder | None = None


def find_subject(agent: Any, env: Any, seed: int | None, settings: dict[str, Any]) -> Subject:
    """Tell a run folder, an agent's name or class, and an agent itself apart."""
    if isinstance(agent, Agent):
        if settings or seed is not None:
            raise InputError("an Agent object has its own settings and seed")
        own = EnvDescription.of(agent.env if env is None else env)
        return Subject(own, agent.seed, lambda envs, _: _fitted_to(agent, envs))
    if names_an_agent(agent):
        benchmark, own = find_benchmark(agent), EnvDescription.of(env or DEFAULT_ENV)
        changed = benchmark.defaults(own.id, "fast", **settings)
        config = benchmark.configure(own, "fast", seed or 0, changed, {})
        return Subject(config.description, config.seed, config.make_agent, config)
    run = RunFolder(agent)
    config = run.read_config()
    if others := settings.keys() - {"lm"}:
        raise InputError(f"a trained run keeps its settings, so {min(others)} cannot be given")
    config = config if seed is None else replace(config, seed=seed)

    def make_agent(envs: Any, device: str) -> Agent:
        return load(run.path, envs, device=device, seed=seed, **settings)

    return Subject(config.description, config.seed, make_agent, config, run)


def evaluate(
    subject: Subject,
    wanted: EvaluationSet,
    wrappers: Collection[Any],
    episodes: int | None,
    deterministic: bool,
    resources: Resources,
    out: str | os.PathLike[str] | None,
    watch: Watcher,
) -> Score:
    """Play the episodes, or those that `out` lacks, and return the score."""
    with own_process(resources.threads, subject.seed), sharing():
        if subject.run:
            tasks = tasks_of_run(subject.run, wanted, wrappers)
        else:
            tasks = choose_tasks(subject.env, wanted, wrappers)
            if subject.config:  # it does not learn, whereas an `Agent` object may have trained on anything
                tasks = name_held_out(tasks, wanted, ())
        if out is not None:
            folder = RunFolder(out)
            config = _stored_config(subject, tasks, {"episodes": episodes, "deterministic": deterministic})
            folder.check_fits(config)
            if folder.finished:
                return folder.read_result().scores[tasks.name]
        resources = resources.on_a_device(subject.config)
        agent = subject.make_agent(tasks.probe, resources.device)
        if agent.learns and subject.config and not subject.run:
            raise InputError(f"{subject.config.agent} must be trained first; then give its run folder")
        with closing(Evaluation(agent, tasks, episodes=episodes, deterministic=deterministic)) as evaluation:
            if out is None:
                return _score(evaluation, None, watch)
            check_language_models(folder, config)
            if (folder.path / TRANSCRIPTS).exists() and not folder.config.exists():
                raise InputError(
                    f"{folder.path} has {TRANSCRIPTS} but no {folder.config.name}; choose another --out"
                )
            with folder.claim(config, Provenance(hub_revisions(config))), catching_signals(deferred=False):
                try:
                    return _score_into(folder, config, resources, evaluation, watch)
                finally:  # with nothing to resume, the folder is free for the same command with a typo mended
                    if not (
                        folder.finished or folder.resume.exists() or (folder.path / TRANSCRIPTS).exists()
                    ):
                        folder.config.unlink()


def _score_into(
    folder: RunFolder, config: RunConfig, resources: Resources, evaluation: Evaluation, watch: Watcher
) -> Score:
    agent, started = evaluation.agent, time.monotonic()
    saved = read_resume(folder, config) or {}
    if saved:
        agent.rng.bit_generator.state = saved["rng"]
        if not agent.learns:
            agent.set_checkpoint(saved["agent"])

    def save(outcomes: Outcomes) -> None:
        state = {
            "rng": agent.rng.bit_generator.state,
            "agent": {} if agent.learns else agent.get_checkpoint(),
        }
        write_resume(folder, config, {"outcomes": outcomes, **state})

    score = _score(evaluation, folder.path, watch, saved.get("outcomes"), save)
    history = History(seconds=time.monotonic() - started)
    finish(folder, config, resources, {score.split: score}, history, {"metrics": score.metrics})
    return score


def _score(
    evaluation: Evaluation,
    out: Path | None,
    watch: Watcher,
    outcomes: Outcomes | None = None,
    save: Callable[[Outcomes], None] = lambda outcomes: None,
) -> Score:
    """The final metrics of an agent that learns are about its training, so they are left out."""
    if isinstance(agent := evaluation.agent, LlmAgent):
        outcomes = converse(agent, evaluation, out, watch)
    score = evaluation.score(outcomes, save)
    return score if agent.learns else replace(score, metrics=agent.final_metrics())


def _stored_config(subject: Subject, tasks: Tasks, how: dict[str, Any]) -> RunConfig:
    if subject.config is None:
        raise InputError("a stored result must name its agent, so give its class or its run folder")
    how = {"split": tasks.name} | {name: value for name, value in how.items() if value}
    config = replace(subject.config.on(tasks.env), evaluation=how, evaluation_sets={}).with_digests()
    if subject.run is None:
        return as_stored(config) if issubclass(config.find_agent_class(), LlmAgent) else config
    training = hashlib.sha256(subject.config.identity().encode()).hexdigest()[:10]  # tells other games apart
    weights = digest_files(str(subject.run.weights), ())
    return replace(
        config,
        evaluation=how | {"trained_on": subject.env.id, "training": training},
        files=config.files | {"weights": weights},
    )


def _fitted_to(agent: Agent, envs: Any) -> Agent:
    """An env with other words numbers its symbols differently, so it gets a twin with the same weights."""
    games = [env.unwrapped for env in (agent.env, envs) if env is not None]
    if len({game.vocabulary for game in games if isinstance(game, TextEnvironment)}) < 2:
        return agent
    twin = type(agent)(agent.settings, envs, agent.seed, agent.device)
    twin.set_weights(agent.get_weights())
    return twin
