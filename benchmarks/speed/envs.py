"""Our envs under random available actions, with resets counted."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from verbgym.benchmarks.speed.timing import Timing, rate
from verbgym.envs.registration import text_env_ids
from verbgym.envs.tidying.generator import generate_apartment

USUAL_ENVS = 256
VECTOR, COPYING = f"gym.make_vec, {USUAL_ENVS} envs", f"only copying {USUAL_ENVS} observations"
LARGEST = {"cooking": "TextWorldCooking-D4-v0", "tidying": "VirtualHomeTidy-D2-v0"}
"""The slowest level of each domain, on which the peers run too."""


def time_envs(seconds: float) -> Iterator[Timing]:
    """Give the steps that each text env makes in a second, alone and in vectors."""
    for env_id in text_env_ids():
        yield Timing(env_id, "gym.make", _single(env_id, seconds))
        for count in (1, 16, USUAL_ENVS, 4096) if env_id in LARGEST.values() else (USUAL_ENVS,):
            yield Timing(env_id, f"gym.make_vec, {count} envs", _vector(env_id, count, seconds))
        if env_id in LARGEST.values():
            yield Timing(env_id, COPYING, _copying(env_id, seconds))

    with tempfile.TemporaryDirectory() as folder:
        for scale in (1, 10):
            scene, env_id = Path(folder, f"{scale}.json"), LARGEST["tidying"]
            scene.write_text(json.dumps(generate_apartment(0, scale)))
            task = f"one apartment, {scale}x the size"
            yield Timing(task, "gym.make", _single(env_id, seconds, scenes=scene))
            yield Timing(task, VECTOR, _vector(env_id, USUAL_ENVS, seconds, scenes=scene))


def _single(env_id: str, seconds: float, **options: Any) -> float:
    def episode() -> int:
        env.reset()
        steps, ended = 0, False
        while not ended:
            _, _, terminated, truncated, _ = env.step(env.action_space.sample())
            steps, ended = steps + 1, terminated or truncated
        return steps

    with closing(gym.make(env_id, **options)) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        return rate(episode, seconds)


def _vector(env_id: str, count: int, seconds: float, **options: Any) -> float:
    def steps() -> int:
        taken = 0
        for _ in range(20):
            _, _, terminated, truncated, _ = envs.step(envs.action_space.sample())
            taken += count - int(np.count_nonzero(terminated | truncated))  # a reset takes a step too
        return taken

    with closing(gym.make_vec(env_id, count, **options)) as envs:
        envs.reset(seed=0)
        envs.action_space.seed(0)
        return rate(steps, seconds)


def _copying(env_id: str, seconds: float) -> float:
    """The floor for any env that hands out fresh arrays of these shapes."""
    with closing(gym.make_vec(env_id, USUAL_ENVS)) as envs:
        obs, _ = envs.reset(seed=0)

    def copies() -> int:
        for _ in range(20):
            _ = {key: array.copy() for key, array in obs.items()}
        return 20 * USUAL_ENVS

    return rate(copies, seconds)
