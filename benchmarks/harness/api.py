"""`train` and `evaluate`, which the commands of the same purpose call. Importing this needs no torch."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym

from verbgym.agents import Agent
from verbgym.agents.runs.config import EvaluationSet
from verbgym.agents.runs.folder import RunFolder
from verbgym.agents.runs.result import Result, Score
from verbgym.benchmarks.harness.catalog import DEFAULT_ENV, find_benchmark
from verbgym.benchmarks.harness.history import History
from verbgym.benchmarks.harness.resources import Resources
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import require_extra

Location = str | os.PathLike[str]


def train(
    agent: str | type[Agent],
    env: Any = DEFAULT_ENV,
    *,
    out: Location | None = None,
    seed: int = 0,
    preset: str = "fast",
    env_options: Mapping[str, Any] | None = None,
    wrappers: Collection[Any] = (),
    evaluation_sets: Mapping[str, Any] | None = None,
    device: str = "auto",
    threads: int = 1,
    checkpoint_seconds: float = 30.0,
    tensorboard: bool = False,
    watch: Callable[[float, History], None] = lambda progress, history: None,
    **settings: Any,
) -> Result:
    """Train an agent, choose its weights on `valid`, and score them on every split.

    The same call resumes an interrupted run, and returns the result of a finished one.

    Args:
        agent: A built-in agent's name, a subclass of `Agent`, or the name of one as `module:Class`.
        env: An id, a function that makes the env, or an `EnvSpec`.
        out: The run folder. The default is under `runs/`, and is named after the agent, env, preset and seed.
        seed: The seed of the run. On a CPU, the same seed and number of threads give the same run.
        preset: The set of default settings, which is `fast` or `paper`.
        env_options: Keyword arguments of `gym.make`.
        wrappers: From the inside out: classes, functions, names, or `partial` objects with plain values.
        evaluation_sets: More tasks to score at the end. Each name has an id, or a dict with any of `env`,
            `env_options` and `split`.
        device: Any device that torch knows, or `auto`.
        threads: The number of CPU threads.
        checkpoint_seconds: How often the state to resume from is saved.
        tensorboard: Whether to also log the metrics for TensorBoard.
        watch: It is called with the progress, from 0 to 1, and the metrics so far.
        settings: The agent's settings that differ from the preset, such as `steps`.

    Raises:
        InputError: An argument or a file cannot be used, or `out` holds another run.
        KeyboardInterrupt: After the run has been saved.
    """
    benchmark, description = find_benchmark(agent), EnvDescription.of(env, env_options, wrappers)
    changed = benchmark.defaults(description.id, preset, description.options, **settings)
    config = benchmark.configure(description, preset, seed, changed, {}, (), evaluation_sets)
    resources = Resources(device, threads, checkpoint_seconds, tensorboard)
    named = env if isinstance(env, str) else config.env
    folder = RunFolder(out or default_folder(config.agent, named, preset, seed))
    if folder.config.exists():
        config = benchmark.continuing(folder.read_config(), config, {*settings, *description.options})
    require_extra("agents", "torch", "safetensors", "PIL", "filelock")
    from verbgym.benchmarks.harness import training

    return training.train(config, folder, resources, watch)


def default_folder(agent: str, env: str, preset: str, seed: int) -> Path:
    """Return the folder of a run that was given none."""
    return Path("runs", re.sub(r"[^\w.-]", "_", f"{agent}-{env}-{preset}-seed{seed}"))


def evaluate(
    agent: Location | Result | Agent | type[Agent],
    env: Any = None,
    *,
    split: str | None = None,
    episodes: int | None = None,
    env_options: Mapping[str, Any] | None = None,
    wrappers: Collection[Any] = (),
    deterministic: bool = False,
    seed: int | None = None,
    device: str = "auto",
    threads: int = 1,
    out: Location | None = None,
    watch: Callable[[float, History], None] = lambda progress, history: None,
    **settings: Any,
) -> Score:
    """Score a run's chosen weights, an agent that does not learn, or an `Agent` object.

    Args:
        agent: A run folder, or the name or class of an agent that does not learn, or an agent itself.
        env: Another env than the run's or the agent's own, in any form that `train` takes.
        split: By default `test`, or the only one that the tasks have.
        episodes: How many to play, taking the tasks in turn. By default each task is played 10 times if the
            agent or the env is random, and else once.
        env_options: Arguments of the env that differ from the run's.
        wrappers: Wrappers to use in place of the run's.
        deterministic: Take the best action, and do not sample.
        seed: The seed of the sampling. The default is the run's or the agent's, or else 0.
        device: Any device that torch knows, or `auto`.
        threads: The number of CPU threads.
        out: A folder for a result that `verbgym report` reads. The same call resumes from it.
        watch: It is called after each reply of the `llm` agent, with the progress from 0 to 1 and the steps.
        settings: Those of an agent given by its name or class. A run takes only `lm`, if that has moved.

    Raises:
        InputError: An argument or a file cannot be used, a file of the run has changed, or the run has
            trained on tasks that would be called held out.
    """
    require_extra("agents", "torch", "safetensors", "filelock")
    from verbgym.benchmarks.harness import scoring

    subject = scoring.find_subject(agent.path if isinstance(agent, Result) else agent, env, seed, settings)
    if isinstance(env, gym.Env | gym.vector.VectorEnv) and env.spec:
        split = split or env.spec.kwargs.get("split")
    wanted = EvaluationSet(env, dict(env_options or {}), split)
    return scoring.evaluate(
        subject, wanted, wrappers, episodes, deterministic, Resources(device, threads), out, watch
    )
