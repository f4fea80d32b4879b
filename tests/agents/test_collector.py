import gymnasium as gym
import numpy as np
import pytest

from verbgym.agents import Agent, Settings
from verbgym.agents.collector import Collector, play
from verbgym.agents.reference import Expert

D1 = "TextWorldCooking-D1-v0"


def outcomes(steps):
    return [outcome for step in steps for outcome in step.outcomes]


class Counting(Agent):
    """Has one memory: it looks twice, and then follows the expert of a twin of its env."""

    def reset(self):
        self.steps, self.twin = 0, None

    def act(self, obs, deterministic=False, info=None):
        self.steps += 1
        if self.steps <= 2:
            return "LOOK"
        if self.twin is None:
            self.twin = gym.make(D1)
            self.twin.reset(options={"task": int(info["task"])})
        action = self.twin.unwrapped.expert_action()
        self.twin.step(action)
        return info["actions"][action]


@pytest.mark.parametrize("make", [lambda: gym.make(D1), lambda: gym.make_vec(D1, 2)])
def test_an_agent_with_one_memory_reads_info_and_answers_with_text(make):
    envs, single = make(), gym.make(D1)
    found = outcomes(play(Counting(Settings(), envs), envs, [0, 1, 2]))
    expert = outcomes(play(Expert(Settings(), single), single, [0, 1, 2]))
    assert [(o.points, o.success, o.steps) for o in found] == [(4, True, o.steps + 2) for o in expert]


def test_an_agent_with_a_memory_for_each_env_is_told_of_every_beginning():
    class Ages(Agent):
        def reset_batch(self, beginning):
            ages[beginning] = 0

        def act(self, obs, deterministic=False):
            return 1

    envs, ages, ended = gym.make_vec("CartPole-v1", 3, vectorization_mode="sync"), np.full(3, 99), 0
    agent, collector = Ages(Settings(), envs), Collector(envs, seed=0)
    for _ in range(60):
        step = collector.step(collector.ask(agent))
        ages += step.moved
        for outcome in step.outcomes:
            assert outcome.points == outcome.steps == ages[outcome.env] and not outcome.success
            ended += 1
    assert ended > 10
