"""The native vector env against Gymnasium's own, on every text id."""

import copy
import itertools
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from verbgym.envs.errors import InputError

same = partial(data_equivalence, exact=True)

SIZE = 3
TEXT = ("instruction", "triplets", "actions")


def comparable(result):
    """Leaves out the strings of `info`, which only Gymnasium's vector envs give."""

    def numeric(info):
        kept = {key: value for key, value in info.items() if key.lstrip("_") not in TEXT}
        if "final_obs" in info:
            kept |= {"final_obs": list(info["final_obs"]), "final_info": numeric(info["final_info"])}
        return kept

    return *result[:-1], numeric(result[-1])


def mixed_actions(envs, rng):
    """The expert's, available ones, and any at all."""
    kinds = [
        envs.expert_action(),
        envs.action_space.sample(),
        rng.integers(envs.single_action_space.n, size=SIZE),
    ]
    return np.choose(rng.choice(3, SIZE, p=[0.7, 0.2, 0.1]), kinds)


def assert_same_episodes(ours, theirs, steps):
    rng, endings = np.random.default_rng(0), np.zeros(2, int)
    ours.action_space.seed(0)
    assert same(comparable(ours.reset(seed=5)), comparable(theirs.reset(seed=5)))
    for step in range(steps):
        actions = mixed_actions(ours, rng)
        if step // 20 % 2:
            actions[0] = ours.single_action_space.n - 1  # idles into the step limit
        result, expected = ours.step(actions), theirs.step(actions)
        assert same(comparable(result), comparable(expected)) and result[0] in ours.observation_space
        assert ours.decode(result[0]) == [{key: expected[-1][key][i] for key in TEXT} for i in range(SIZE)]
        endings += result[2].sum(), result[3].sum()
        ended = result[2] | result[3]
        if ended.any() and (ours.autoreset_mode is AutoresetMode.DISABLED or step % 7 == 0):
            assert same(*(comparable(envs.reset(options={"reset_mask": ended})) for envs in (ours, theirs)))
    assert endings.all()


def short_limit(env_id):
    """A step limit within which some episodes end and some do not."""
    return 18 if gym.spec(env_id).max_episode_steps == 50 else 38


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_plays_as_sync_vector_env(env_id, mode):
    options = {
        "max_episode_steps": short_limit(env_id),
        "reward": "sparse" if mode is AutoresetMode.DISABLED else "dense",
    }
    ours = gym.make_vec(env_id, SIZE, autoreset_mode=mode, **options)
    theirs = gym.make_vec(env_id, SIZE, "sync", {"autoreset_mode": mode}, **options)
    for name in ("observation_space", "action_space", "single_observation_space", "single_action_space"):
        assert getattr(theirs, name) == getattr(ours, name)
    assert ours.metadata == theirs.metadata
    assert_same_episodes(ours, theirs, 120)
    for arguments in [{"seed": [9, None, 2]}, {}, {"options": {"task": 4}}]:
        assert same(comparable(ours.reset(**arguments)), comparable(theirs.reset(**arguments)))


def test_it_plays_as_async_vector_env(env_id):
    ours, theirs = (
        gym.make_vec(env_id, SIZE, mode, max_episode_steps=short_limit(env_id)) for mode in (None, "async")
    )
    try:
        assert_same_episodes(ours, theirs, 4 * short_limit(env_id))
    finally:
        theirs.close()


def test_the_step_limit_is_exact(env_id):
    envs, limit = gym.make_vec(env_id, 2), gym.spec(env_id).max_episode_steps
    envs.reset(seed=0)
    truncated = [
        envs.step(["restart", envs.single_action_space.n - 1])[3].all() for _ in range(2 * limit + 1)
    ]
    assert np.flatnonzero(truncated).tolist() == [limit - 1, 2 * limit]


def test_text_and_indices_mix(env_id):
    envs = gym.make_vec(env_id, 2)
    obs, _ = envs.reset(options={"task": 3})
    index = envs.expert_action()[0]
    obs, *_, info = envs.step([index, envs.decode(obs)[1]["actions"][index].upper()])
    assert all(same(*rows) for rows in obs.values()) and not info["invalid_action"].any()


def test_snapshots_and_copies_go_on_alike(env_id):
    def play(envs):
        return [comparable(envs.step(envs.expert_action())) for _ in range(25)]

    envs, other = (gym.make_vec(env_id, SIZE, max_episode_steps=25) for _ in range(2))
    envs.reset(seed=0)
    while not envs.step(envs.expert_action())[2].any():
        pass
    other.set_state(envs.get_state())
    twins = [other, copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    expected = play(envs)
    assert all(same(play(twin), expected) for twin in twins)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_no_two_results_share_memory(env_id, mode):
    def arrays(value):
        if isinstance(value, np.ndarray) and value.dtype != object:
            return [value]
        parts = value.values() if isinstance(value, dict) else () if value is None else value
        return [array for part in parts for array in arrays(part)]

    envs, actions = gym.make_vec(env_id, SIZE, autoreset_mode=mode, max_episode_steps=2), np.zeros(SIZE, int)
    found = arrays([envs.reset(seed=0), *(envs.step(actions) for _ in range(3)), envs.action_masks()])
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations(found, 2))
    assert not actions.any()


@pytest.mark.parametrize("limit", [None, -1])
def test_no_given_limit_is_the_usual_one_and_minus_one_is_none(env_id, limit):
    usual = gym.spec(env_id).max_episode_steps
    envs = gym.make_vec(env_id, 1, max_episode_steps=limit)
    envs.reset(seed=0)
    unavailable = [envs.single_action_space.n - 1]
    assert [step for step in range(1, usual + 11) if envs.step(unavailable)[3][0]] == [usual] * (
        limit is None
    )


def test_wrong_use_is_named(env_id):
    envs = gym.make_vec(env_id, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    for actions in [[0], [0, -1], np.array([0, envs.single_action_space.n]), np.zeros(2)]:
        with pytest.raises(InputError, match="action"):
            envs.step(actions)
    envs.step([0, 0])
    with pytest.raises(InputError, match="autoreset is disabled"):
        envs.step([0, 0])
    for options in [{"num_envs": 0}, {"max_episode_steps": 0}, {"autoreset_mode": "never"}]:
        with pytest.raises(InputError, match=next(iter(options))):
            gym.make_vec(env_id, **options)
