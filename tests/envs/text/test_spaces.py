"""Random actions in the vector envs of other libraries, which use one env's action space for all."""

import gymnasium as gym
import pytest

from verbgym.wrappers import GataActionFilter

ID = "TextWorldCooking-D4-v0"


def drawn(space):
    space.seed(0)
    return {int(space.sample()) for _ in range(2000)}


@pytest.mark.parametrize("wrappers", [[], [GataActionFilter]])
def test_a_sync_vector_env_draws_any_action_and_each_of_its_envs_the_available_ones(wrappers):
    envs = gym.make_vec(ID, 3, "sync", wrappers=wrappers)
    envs.reset(seed=0)
    info = envs.step([0, 0, 0])[-1]
    assert drawn(envs.single_action_space) == set(range(envs.single_action_space.n))
    for env, commands in zip(envs.envs, info["actions"], strict=True):
        assert drawn(env.action_space) == set(range(len(commands)))


def test_an_async_vector_env_draws_any_action():
    envs = gym.make_vec(ID, 2, "async")
    envs.reset(seed=0)
    envs.close()
    assert drawn(envs.single_action_space) == set(range(envs.single_action_space.n))


@pytest.mark.parametrize("count", [1, 3])
def test_stable_baselines_draws_any_action_unless_it_has_one_env(count):
    envs = pytest.importorskip("stable_baselines3.common.env_util").make_vec_env(ID, count, seed=0)
    available = envs.reset()["action_mask"].sum()
    assert drawn(envs.action_space) == set(range(available if count == 1 else envs.action_space.n))
