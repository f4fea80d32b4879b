"""The single env, and the trained agent in it, that `play` and `export` are asked for."""

from pathlib import Path
from typing import Any

import gymnasium as gym

from verbgym.agents import Agent, load
from verbgym.agents.runs.config import EvaluationSet
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.benchmarks.harness.held_out import choose_tasks, tasks_of_run
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError, require_extra


def choose_env(env_id: str | None, run: Path | None, split: str, flags: EnvFlags, **options: Any) -> gym.Env:
    """Make the env to play, which by default is the one that the run trained on. `options` go to it."""
    wanted = EvaluationSet(env_id, flags.options(), split)
    if run is not None:
        return tasks_of_run(RunFolder(run), wanted, flags.wrappers()).make(**options)
    if env_id is None:
        raise InputError("give an env's id, or --agent with a run folder")
    return choose_tasks(EnvDescription.of(env_id), wanted, flags.wrappers()).make(**options)


def load_player(run: Path, env: gym.Env, seed: int | None) -> Agent:
    """Load a run's agent to play `env` on one CPU thread."""
    require_extra("agents", "torch", "safetensors")
    from verbgym.agents.devices import set_up_cpu

    set_up_cpu(1)
    return load(run, env, seed=seed)
