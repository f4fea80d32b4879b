"""The 15 Montezuma's Revenge tasks of Goyal, Niekum and Mooney (2019), on ale-py."""

import gymnasium as gym

from verbgym.envs.montezuma.tasks import TASKS

ENTRY_POINT = "verbgym.envs.montezuma.env:MontezumaEnv"
HORIZON = 1000


def register_montezuma() -> None:
    for task in TASKS:
        gym.register(
            f"Montezuma-Task{task}-v0", ENTRY_POINT, max_episode_steps=HORIZON, kwargs={"task": task}
        )


def is_montezuma(env_id: str) -> bool:
    spec = gym.registry.get(env_id.rpartition(":")[2])
    return spec is not None and spec.entry_point == ENTRY_POINT
