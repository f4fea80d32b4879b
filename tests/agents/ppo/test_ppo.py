"""Our PPO against Stable-Baselines3's arithmetic, and on other people's envs."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.buffers import RolloutBuffer

from verbgym.agents.ppo.arrays import features
from verbgym.agents.ppo.trainer import advantages_of, clipped_loss
from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.benchmarks import evaluate

ARRAYS = {"tasks": {}, "width": 32, "rounds": 3}


def test_advantages_equal_sb3s_on_the_same_episodes():
    # Three episodes: one that terminates, one that is truncated in a state worth 7, and one that goes on.
    rewards, values = np.array([1.0, 2, 0, 3, 4, 0, 5]), np.array([0.5, 1, 9, 2, 3, 7, 4, 6])
    terminated, moved = np.arange(7) == 1, ~np.isin(np.arange(7), [2, 5])
    steps = [
        SimpleNamespace(rewards=rewards[[t]], terminated=terminated[[t]], moved=moved[[t]]) for t in range(7)
    ]
    buffer = RolloutBuffer(
        5, gym.spaces.Discrete(2), gym.spaces.Discrete(2), "cpu", gae_lambda=0.8, gamma=0.9
    )
    buffer.rewards[:, 0], buffer.values[:, 0] = [1, 2, 3, 4 + 0.9 * 7, 5], values[:7][moved]
    buffer.episode_starts[:, 0] = [1, 0, 1, 0, 1]
    buffer.compute_returns_and_advantage(torch.tensor([6.0]), np.zeros(1))
    assert advantages_of(steps, values[:, None], 0.9, 0.8)[moved] == pytest.approx(buffer.advantages)


def test_the_loss_is_clipped_only_where_the_policy_has_gained():
    ratios, advantages = torch.tensor([2.0, 2.0, 0.5, 0.5]), torch.tensor([1.0, -1.0, 1.0, -1.0])
    assert clipped_loss(ratios, advantages, 0.2).item() == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4)


def test_features_tell_numbers_choices_and_words_apart():
    space = gym.spaces.Dict(
        a=gym.spaces.Box(-9, 9, (2,)), b=gym.spaces.Discrete(3, start=1), c=gym.spaces.Text(9)
    )
    rows = features(
        space, {"a": np.array([[0, 1 - np.e]] * 2), "b": np.array([3, 3]), "c": ("Go left", "go right")}
    )
    assert rows[0, :5] == pytest.approx([0, -1, 0, 0, 1])
    assert (rows[0, 5:].sum(), rows[0, 5:] @ rows[1, 5:]) == (2, 1)


@pytest.mark.slow
def test_learns_a_minigrid_task_and_resumes_it_exactly(trainee, train, tmp_path):
    pytest.importorskip("minigrid")
    env = "minigrid:MiniGrid-Empty-5x5-v0"
    agent = trainee("ppo", env, **ARRAYS, envs=8, rollout_steps=32, batch_size=64)
    assert evaluate(agent, env).points < 0.6
    train(agent, 500, end=0.1)
    save_tree(tmp_path / "state", agent.get_checkpoint())
    expected = train(agent, 4000)
    assert evaluate(agent, env).points > 0.85

    resumed = trainee("ppo", env, **ARRAYS, envs=8, rollout_steps=32, batch_size=64)
    resumed.set_checkpoint(load_tree(tmp_path / "state"))
    assert resumed.train_step(0.0) == expected[0]
