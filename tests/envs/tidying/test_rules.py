import random
import re

import gymnasium as gym
import pytest

from verbgym.envs.text.kernels import EPISODE

DESK_AND_CABINET = "13 INSIDE 2, 11 INSIDE 1, 200 ON 13"
"""The one goal is plate-200 into kitchencabinet-11."""


def play(env, commands):
    steps = [env.step(command) for command in commands.split(", ")]
    assert not any(info["invalid_action"] for *_, info in steps)
    return [reward for _, reward, *_ in steps], steps[-1][2]


def goals(info):
    return re.findall(r"put (\S+) into / on ([^\s.]+)", info["instruction"])


def test_each_part_of_the_reward_pays_once(graph, save, make):
    env = make(scenes=save(graph(edges=DESK_AND_CABINET)))
    env.reset()
    there_and_back = "walktowards plate-200, grab plate-200, putback plate-200 desk-13, walktowards kitchen-1"
    assert play(env, there_and_back) == ([2, 3, 0, 0], False)
    assert play(env, there_and_back) == ([0, 0, 0, 0], False)
    env.reset()
    assert play(env, "walktowards desk-13, grab plate-200") == ([0, 5], False)
    assert play(
        env, "walktowards kitchencabinet-11, open kitchencabinet-11, putin plate-200 kitchencabinet-11"
    ) == ([0, 0, 5], True)


@pytest.mark.parametrize(("reward", "last"), [("dense", 0), ("sparse", 1)])
def test_goals_must_hold_together_and_a_win_may_gain_nothing(graph, save, make, reward, last):
    path = save(graph(edges="10 INSIDE 1, 13 INSIDE 2, 20 ON 10, 21 ON 10"))
    commands = (
        "walktowards kitchentable-10, grab plate-20, grab plate-21, walktowards desk-13, "
        "putback plate-20 desk-13, grab plate-20, putback plate-21 desk-13"
    )
    env = make("D2", scenes=path, reward=reward)
    envs = gym.make_vec("VirtualHomeTidy-D2-v0", scenes=path, reward=reward)
    env.reset(), envs.reset()
    rewards, won = play(env, commands)
    assert (sum(rewards), won) == (20 if reward == "dense" else 0, False)
    assert [envs.step([command])[1][0] for command in commands.split(", ")] == rewards
    assert play(env, "putback plate-20 desk-13") == ([last], True)
    assert envs.step(["putback plate-20 desk-13"])[1].tolist() == [last]
    assert play(env, "walktowards desk-13") == ([0], True)


def explore(env):
    """The info and the snapshot of every state of the first task, but for the points paid."""
    _, info = env.reset(options={"task": 0})
    states = [(info, env.get_state())]
    seen = {info["triplets"]}
    for info, state in states:
        for action in range(0 if info["is_success"] else len(info["actions"])):
            env.set_state(state)
            *_, after = env.step(action)
            if after["triplets"] not in seen:
                seen.add(after["triplets"])
                states.append((after, env.get_state()))
    return states


@pytest.mark.parametrize(
    "edges",
    [
        "10 INSIDE 1, 11 INSIDE 1, 13 INSIDE 2, 20 ON 10, 21 ON 10, 22 INSIDE 11",
        "10 INSIDE 1, 13 INSIDE 2, 14 INSIDE 1, 20 ON 10, 21 ON 10, 22 ON 13, 20 FACING 14, 22 FACING 14",
    ],
)
def test_all_states_of_a_small_scene_fit_tight_shapes_and_the_expert_wins_them(graph, save, make, edges):
    env = make("D2", scenes=save(graph(edges=edges)))
    states = explore(env)
    for key in ("triplets", "actions"):
        # The kernel's own count: the rows of `info` stop at the shape even if it wrote more.
        most = max(state["episodes"].view(EPISODE)[key][0] for _, state in states)
        assert most == env.observation_space[key].shape[0]
    for _, state in states:
        env.set_state(state)
        assert any(env.step(env.expert_action())[2] for _ in range(16))


@pytest.mark.parametrize("level", ["D1", "D2"])
@pytest.mark.parametrize("split", ["train", "valid", "test", "unseen"])
def test_the_expert_wins_every_task_from_the_start_and_after_random_play(
    make, restless, scenes, level, split
):
    env, rng = make(level, scenes=scenes, split=split), random.Random(0)
    for task in range(env.num_tasks):
        for prefix in (0, rng.randrange(60)):
            _, info = env.reset(options={"task": task})
            for _ in range(prefix):
                action = env.expert_action() if rng.random() < 0.15 else restless(rng, info["actions"])
                *_, info = env.step(action)
            for _ in range(6 * len(goals(info)) + (4 if prefix else 0)):
                *_, info = env.step(env.expert_action())
            assert info["is_success"] and info["score"] == info["max_score"] == 10 * len(goals(info))
