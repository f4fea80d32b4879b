"""The single env, and the trained agent in it, that `play` and `export` are asked for."""

from pathlib import Path

import gymnasium as gym

from verbgym.agents import Agent, load
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.catalog import check_env, has_splits
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.benchmarks.harness.evaluation import HORIZON
from verbgym.envs.errors import InputError, require_extra


def choose_env(env_id: str | None, run: Path | None, split: str, tasks: EnvFlags) -> gym.Env:
    """Without an id or flags, the env is the one that the run trained on."""
    options = tasks.options()
    if run is not None:
        config = tasks.applied_to(RunFolder(run).read_config(), env_id, split)
        env_id, options = config.env, config.env_options
    if env_id is None:
        raise InputError("give an env's id, or --agent with a run folder")
    check_env(env_id)
    if not has_splits(env_id):
        if tasks.options() or split != "train":
            raise InputError(f"{env_id} is one task, with no splits or task options")
        return gym.make(env_id, **options)
    if "games" in options and split != "train":
        raise InputError(f"your own games are one unsplit list and have no {split} split; use --split train")
    return gym.make(env_id, **options, split=split, max_episode_steps=HORIZON)


def load_player(run: Path, env: gym.Env, seed: int | None) -> Agent:
    require_extra("agents", "torch", "safetensors")
    from verbgym.agents.devices import set_up_cpu

    set_up_cpu(1)
    return load(run, env, seed=seed)
