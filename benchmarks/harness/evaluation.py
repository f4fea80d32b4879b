"""Scores an agent on a split, visiting each task equally often."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from verbgym.agents import Agent, load
from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.catalog import has_splits
from verbgym.envs.errors import InputError

HORIZON = 100
"""Twice that of training, as in the MIPO paper."""
REPEATS = 10
"""Episodes on each task, for an agent that samples."""
_MOST_ENVS = 200


@dataclass(frozen=True)
class Score:
    points: float
    max_points: float
    success_rate: float
    episodes: int
    mean_steps: float


def make_envs(config: RunConfig, count: int, **options: Any) -> Any:
    return gym.make_vec(config.env, count, **{**config.env_options, **options})


def list_splits(envs: Any) -> tuple[str, ...]:
    return getattr(envs.unwrapped, "splits", ("train",))


def make_evaluation_envs(config: RunConfig, split: str, repeats: int) -> Any:
    if not has_splits(config.env):
        return make_envs(config, repeats)
    with closing(make_envs(config, 1, split=split)) as probe:
        count = min(probe.unwrapped.num_tasks * repeats, _MOST_ENVS)
    return make_envs(config, count, split=split, max_episode_steps=HORIZON)


def evaluate(agent: Agent, envs: Any, repeats: int, deterministic: bool = False) -> Score:
    """Play each task of `envs` `repeats` times, or once if neither the agent nor the env is random."""
    count = getattr(envs.unwrapped, "num_tasks", None)  # only the text envs have it, and no chance in them
    fixed = count and (deterministic or not agent.samples)
    tasks = np.tile(np.arange(count or 1), 1 if fixed else repeats)
    rounds = [
        _play(agent, envs, tasks[i : i + envs.num_envs], deterministic)
        for i in range(0, len(tasks), envs.num_envs)
    ]
    points, max_points, success_rate, mean_steps = np.concatenate(rounds).mean(axis=0).tolist()
    return Score(points, max_points, success_rate, len(tasks), mean_steps)


def _play(agent: Agent, envs: Any, tasks: np.ndarray, deterministic: bool) -> np.ndarray:
    """One episode of each task. Returns (tasks, 4): points, the most points, success and steps."""
    options = {"task": np.resize(tasks, envs.num_envs)} if hasattr(envs.unwrapped, "num_tasks") else None
    obs, _ = envs.reset(seed=agent.seed, options=options)
    active, outcomes = np.arange(envs.num_envs) < len(tasks), np.zeros((envs.num_envs, 4))
    while active.any():
        obs, _, terminated, truncated, info = envs.step(agent.act_batch(obs, active, deterministic))
        now = np.stack([info["score"], info["max_score"], info["is_success"], outcomes[:, 3] + 1], axis=1)
        outcomes[active] = now[active]
        active = active & ~(terminated | truncated)
    return outcomes[: len(tasks)]


def evaluate_run(
    folder: RunFolder, config: RunConfig, split: str, device: str = "cpu", deterministic: bool = False
) -> Score:
    """Score a run's stored weights on the env that `config` names."""
    with closing(make_evaluation_envs(config, split, REPEATS)) as envs:
        if split not in list_splits(envs):
            raise InputError(f"these tasks are one unsplit list and have no {split} split; use --split train")
        return evaluate(load(folder.path, envs, device=device), envs, REPEATS, deterministic)
