import gymnasium as gym
import pytest

import verbgym.envs  # noqa: F401


@pytest.fixture
def played():
    """Gives a vector env on the chosen tasks, and its observation after a little random play."""

    def play(env_id, tasks, steps=8):
        envs = gym.make_vec(env_id, len(tasks))
        obs, _ = envs.reset(seed=0, options={"task": tasks})
        envs.action_space.seed(0)
        for _ in range(steps):
            obs, *_ = envs.step(envs.action_space.sample())
        return envs, obs

    return play
