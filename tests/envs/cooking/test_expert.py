import random

import gymnasium as gym
import pytest

from verbgym.envs.cooking.levels import LEVELS, SEEDS


def finish(env, limit):
    for _ in range(limit):
        _, _, terminated, _, info = env.step(env.expert_action())
        if terminated:
            break
    return info


@pytest.mark.parametrize(("level", "points"), list(zip(LEVELS, [4, 5, 3, 11], strict=True)))
def test_the_expert_wins_every_shipped_task_within_50_steps(level, points):
    for split in SEEDS:
        env = gym.make(f"TextWorldCooking-{level}-v0", split=split).unwrapped
        for task in range(env.num_tasks):
            env.reset(options={"task": task})
            info = finish(env, 50)
            assert (info["is_success"], info["score"], info["max_score"]) == (True, points, points)


def test_the_expert_wins_from_any_state_that_is_not_lost(mixed_games, wander):
    env, rng = gym.make("TextWorldCooking-D1-v0", games=mixed_games).unwrapped, random.Random(0)
    for task in range(env.num_tasks):
        _, info = env.reset(options={"task": task})
        expert_share = rng.choice([0, 0.3, 0.7])
        for _ in range(rng.randrange(100)):
            state = env.get_state()
            action = env.expert_action() if rng.random() < expert_share else wander(rng, info, careful=False)
            _, _, terminated, _, info = env.step(action)
            if terminated:
                _, info = env.set_state(state)
            assert list(info["actions"]) == sorted(set(info["actions"]))
        info = finish(env, 300)
        assert (info["is_success"], info["score"]) == (True, info["max_score"]), task
