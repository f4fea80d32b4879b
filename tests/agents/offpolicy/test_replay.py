import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

from verbgym.agents.batch import Batch, State
from verbgym.agents.offpolicy.episodes import Episode, Rollout
from verbgym.agents.offpolicy.replay import Replay
from verbgym.agents.offpolicy.settings import ReplaySettings


def make_replay(**settings):
    return Replay(ReplaySettings(**{"gamma": 0.5, "replay_size": 1000, **settings}))


def episode(first, rewards, terminated, random=()):
    """Its states are numbered from `first`, in their instructions."""
    rows = np.ones(3, np.int16).tobytes()
    states = [State(np.int16(first + i).tobytes(), rows, rows, 1) for i in range(len(rewards) + 1)]
    return Episode(
        states, [0] * len(rewards), rewards, [i in random for i in range(len(rewards))], terminated=terminated
    )


def transitions(replay):
    sample = replay.sample(5000, np.random.default_rng(0))
    columns = [Batch.from_states(states).instructions[:, 0] for states in (sample.states, sample.next_states)]
    return set(zip(*(c.tolist() for c in (*columns, sample.returns, sample.discounts)), strict=True))


def test_returns_stop_at_the_end_and_bootstrap_on_truncation_only():
    replay = make_replay(max_n_step=2, cut_returns=False)
    replay.add(episode(10, [1, 2, 4], terminated=True))
    replay.add(episode(20, [8, 16], terminated=False))
    assert transitions(replay) == {
        (10, 11, 1, 0.5),
        (10, 12, 2, 0.25),
        (11, 12, 2, 0.5),
        (11, 13, 4, 0),
        (12, 13, 4, 0),
        (20, 21, 8, 0.5),
        (20, 22, 16, 0.25),
        (21, 22, 16, 0.5),
    }


def test_a_cut_return_stops_before_the_next_random_action():
    replay = make_replay(max_n_step=3)
    replay.add(episode(0, [1, 2, 4, 8, 16], terminated=False, random=[0, 4]))
    assert {(a, b) for a, b, *_ in transitions(replay)} == {(0, 3), (1, 4), (2, 4), (3, 4), (4, 5)}


def test_a_full_ring_forgets_the_oldest_and_never_joins_two_episodes():
    replay = make_replay(max_n_step=3)
    for number in range(400):
        replay.add(episode(10 * number, [number, number], terminated=False))
    kept = range(67, 400)  # 333 episodes of 3 slots; one more slot holds a last observation
    expected = {(10 * number + i, 10 * number + 2) for number in kept for i in range(2)}
    assert {(a, b) for a, b, *_ in transitions(replay)} == expected
    assert replay.mean_reward == np.mean(kept)


def test_draws_follow_priorities_and_weights_undo_them():
    replay = make_replay(priority_exponent=0.5)
    replay.add(episode(0, [0, 0], terminated=True))
    replay.set_errors(np.array([0, 1]), np.array([100.0, -900.0]))
    sample = replay.sample(400, np.random.default_rng(0))
    assert np.bincount(sample.slots).tolist() == pytest.approx([100, 300], abs=1)
    assert sample.weights == pytest.approx(np.where(sample.slots == 0, 1, 1 / 3), rel=1e-4)


def test_rollout_episodes_replay_in_a_single_env():
    envs = gym.make_vec("TextWorldCooking-D1-v0", 4, train_games=1)
    rollout, ended, steps = Rollout(envs, seed=0), [], 0
    envs.action_space.seed(0)
    for _ in range(120):
        taken, episodes = rollout.step(envs.action_space.sample(), np.ones(4, bool))
        ended, steps = ended + episodes, steps + taken
    assert steps == sum(len(e.actions) for e in ended + rollout.running)
    assert {e.terminated for e in ended} == {True, False}

    env = gym.make("TextWorldCooking-D1-v0", train_games=1)
    for e in ended:
        env.reset()
        for action, reward, state in zip(e.actions, e.rewards, e.states[1:], strict=True):
            obs, paid, terminated, _, info = env.step(action)
            assert (paid, obs["triplets"][: len(info["triplets"])].tobytes()) == (reward, state.triplets)
        assert (terminated, info["score"]) == (e.terminated, e.points)


def test_half_a_million_steps_of_the_largest_level_would_fit_in_a_gigabyte():
    envs = gym.make_vec("TextWorldCooking-D4-v0", 64)
    rollout = Rollout(envs, seed=0)
    tracemalloc.start()
    replay = make_replay(replay_size=10_000)
    while len(replay.states) < replay.capacity:
        for ended in rollout.step(envs.action_space.sample(), np.ones(64, bool))[1]:
            replay.add(ended)
    del rollout
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size / replay.step_count * 500_000 < 1e9
