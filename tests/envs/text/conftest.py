import random

import gymnasium as gym
import pytest

from verbgym.envs.registration import text_env_ids

LAST_OF_EACH_DOMAIN = {
    gym.spec(env_id).kwargs["domain"]: env_id for env_id in text_env_ids() if "-D" in env_id
}


@pytest.fixture(params=text_env_ids())
def env_id(request):
    return request.param


@pytest.fixture(params=LAST_OF_EACH_DOMAIN.values())
def hardest_id(request):
    """For the slow tests, one id of each domain."""
    return request.param


@pytest.fixture
def env(env_id):
    with gym.make(env_id) as env:
        yield env


@pytest.fixture(scope="session")
def rollout():
    """Plays half expertly and half at random, over the ends of episodes, and gives all that came back."""

    def play(env, steps, seed=0):
        rng, results = random.Random(seed), []
        for _ in range(steps):
            available = int(env.unwrapped.action_masks().sum())
            action = env.unwrapped.expert_action() if rng.random() < 0.5 else rng.randrange(available)
            results.append(env.step(action))
            if any(results[-1][2:4]):
                results.append(env.reset())
        return results

    return play
