"""Snapshots and endings under the wrappers that `gym.make` adds, and under ours."""

import copy
import gc
import pickle
import weakref
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import RecordEpisodeStatistics, TimeLimit

from verbgym.envs.errors import InputError
from verbgym.envs.snapshots import from_format_1, restore_envs, save_envs
from verbgym.wrappers import (
    GataActionFilter,
    LanguageShaping,
    PartialObservation,
    StringObservation,
    TextPrompt,
    VectorLanguageShaping,
)

same = partial(data_equivalence, exact=True)
COOKING, TIDYING, MONTEZUMA = "TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0", "Montezuma-Task4-v0"


def wavy(so_far):
    return np.sin(so_far.steps + 9 * so_far.frequencies.max(axis=1))


shaped = partial(LanguageShaping, potential=wavy)


def make(env_id, *wrappers, **options):
    if env_id == MONTEZUMA:
        pytest.importorskip("ale_py")
    env = gym.make(env_id, **{"max_episode_steps": 12} | options)
    for wrapper in wrappers:
        env = wrapper(env)
    return env


def play(env, steps, seed=0):
    return [env.step(action) for action in np.random.default_rng(seed).integers(5, size=steps).tolist()]


def stored(tree):
    """What comes back from a resume file."""
    if isinstance(tree, dict):
        return {key: stored(value) for key, value in tree.items()}
    assert isinstance(tree, list | tuple | np.ndarray | bytes | str | int | float | None)
    return list(map(stored, tree)) if isinstance(tree, list | tuple) else copy.copy(tree)


@pytest.mark.parametrize(
    "stack",
    [
        [COOKING],
        [COOKING, GataActionFilter, PartialObservation, shaped, TextPrompt],
        [TIDYING, shaped, PartialObservation, RecordEpisodeStatistics, shaped, StringObservation],
        [COOKING, TextPrompt, partial(TimeLimit, max_episode_steps=9)],
        [MONTEZUMA, shaped],
    ],
)
def test_a_snapshot_restores_the_whole_episode_here_and_in_a_fresh_env(stack):
    env = make(*stack)
    env.reset(seed=0)
    play(env, 5, seed=1)
    state, twin = stored(env.unwrapped.get_state()), copy.deepcopy(env)
    expected = [step[:4] for step in play(env, 9)]
    assert expected[-1][3] and not expected[2][3]
    for other in (env, make(*stack), twin):
        other.unwrapped.set_state(state)
        assert same([step[:4] for step in play(other, 9)], expected)
    fresh = make(*stack)
    fresh.get_wrapper_attr("set_state")(env.get_wrapper_attr("get_state")())
    assert same(fresh.step(0)[:4], env.step(0)[:4])


def test_set_state_gives_what_that_layer_showed():
    env, fresh = (make(COOKING, PartialObservation, TextPrompt) for _ in range(2))
    env.reset(seed=0)
    prompt, *_, info = play(env, 5)[-1]
    assert same(fresh.set_state(env.get_state()), (prompt, info))


@pytest.mark.parametrize("obs_type", ["pixels", "ram"])
def test_montezuma_gets_its_picture_back(obs_type):
    env, fresh = (make(MONTEZUMA, obs_type=obs_type, render_mode="rgb_array") for _ in range(2))
    env.reset(seed=0)
    obs, *_, info = play(env, 5)[-1]
    assert same(fresh.unwrapped.set_state(env.unwrapped.get_state()), (obs, info))
    assert same(fresh.render(), env.render())


def test_a_wrapper_that_the_snapshot_lacks_starts_with_no_memory():
    bare, env = make(COOKING).unwrapped, make(COOKING, shaped, TextPrompt)
    bare.reset(seed=0), env.reset(seed=1)
    play(bare, 10), play(env, 3)
    assert "moves:\n(none)" in env.set_state(bare.get_state())[0]
    assert [step[3] for step in play(env, 2)] == [False, True]
    assert env.get_wrapper_attr("progress").steps == [2]


@pytest.mark.parametrize("env_id", [COOKING, TIDYING, MONTEZUMA])
@pytest.mark.parametrize("limit_is_outside", [False, True])
def test_nothing_changes_or_pays_after_truncation(env_id, limit_is_outside):
    limits = [partial(TimeLimit, max_episode_steps=2)] * limit_is_outside
    env = make(env_id, shaped, *limits, max_episode_steps=-1 if limits else 2)
    env.reset(seed=0)
    last = play(env, 2)[-1]
    for ended in (env, pickle.loads(pickle.dumps(env))):
        for _ in range(12):
            action = 5 if env_id == MONTEZUMA else ended.unwrapped.expert_action()
            assert same(ended.step(action)[:4], (last[0], 0.0, False, True))
    env.reset()
    assert play(env, 1)[0][1] != 0


def test_montezuma_pays_once():
    env = make(MONTEZUMA, shaped, max_episode_steps=1000)
    for seed in range(20):
        env.reset(seed=seed)
        while not (last := env.step(5))[2]:
            pass
        if last[-1]["is_success"]:
            break
    assert last[-1]["env_reward"] == 1
    assert same(env.step(5), (last[0], 0.0, True, False, last[-1] | {"env_reward": 0.0}))


def test_the_bare_env_has_no_step_limit_and_keeps_no_wrapper_alive():
    env = make(COOKING, max_episode_steps=1)
    env.reset(seed=0)
    env.step(0)
    bare, wrapper = env.unwrapped, weakref.ref(env)
    assert any(bare.step(bare.expert_action())[1] for _ in range(20))
    gc.disable()
    del env
    gc.enable()
    assert wrapper() is None


def damaged(tree):
    """Each way to break one place in a snapshot."""
    yield "junk"
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            cut = copy.copy(tree)
            del cut[key]
            yield cut
            for value in damaged(tree[key]):
                changed = copy.copy(tree)
                changed[key] = value
                yield changed
    elif isinstance(tree, np.ndarray):
        yield from (np.full_like(tree, 99) if tree.dtype != bool else ~tree, tree[:-1], tree[None])
    elif isinstance(tree, bytes):
        yield from (tree[:-1], tree[::-1])
    elif isinstance(tree, int):
        yield tree + 1000


@pytest.mark.parametrize("stack", [[COOKING, PartialObservation, shaped, TextPrompt], [MONTEZUMA]])
def test_a_damaged_snapshot_is_refused_and_changes_nothing(stack):
    env = make(*stack)
    env.reset(seed=0)
    early = env.unwrapped.get_state()
    play(env, 3)
    before = env.unwrapped.get_state()
    for state in damaged(early):
        with pytest.raises(InputError, match="damaged"):
            env.unwrapped.set_state(state)
    assert same(env.unwrapped.get_state(), before)


def test_a_snapshot_of_an_unlike_env_is_refused():
    envs = [make(env_id) for env_id in (COOKING, TIDYING, MONTEZUMA, "Montezuma-Task5-v0")]
    envs.append(gym.make_vec(COOKING, 2))
    for env in envs:
        env.reset(seed=0)
    for env in envs:
        for other in set(envs) - {env}:
            with pytest.raises(InputError, match="comes from"):
                env.unwrapped.set_state(other.unwrapped.get_state())


def make_vec(env_id, **options):
    if env_id == MONTEZUMA:
        pytest.importorskip("ale_py")
    return VectorLanguageShaping(gym.make_vec(env_id, 2, max_episode_steps=4, **options), wavy)


def play_all(envs, steps):
    return [envs.step(actions)[:4] for actions in np.random.default_rng(0).integers(5, size=(steps, 2))]


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (COOKING, {}),
        (COOKING, {"autoreset_mode": "SameStep"}),
        (TIDYING, {"vectorization_mode": "sync", "wrappers": [PartialObservation]}),
        (MONTEZUMA, {"obs_type": "ram"}),
    ],
)
def test_vector_envs_go_on_alike_from_every_step(env_id, options):
    envs = make_vec(env_id, **options)
    envs.reset(seed=0)
    for steps in (3, 1, 1):  # in an episode, at its end, and after it
        obs = play_all(envs, steps)[-1][0]
        state, fresh = stored(save_envs(envs)), make_vec(env_id, **options)
        assert same(restore_envs(fresh, state)[0], obs)
        assert same(play_all(fresh, 7), play_all(envs, 7))
        restore_envs(envs, state)


def test_envs_with_a_foreign_layer_cannot_be_saved():
    class Mine(GataActionFilter):
        pass

    sync = partial(gym.make_vec, COOKING, 2, "sync")
    for envs in [
        gym.make_vec("CartPole-v1", 2),
        gym.make_vec("CartPole-v1", 2, "sync"),
        sync(wrappers=[Mine]),
        sync(wrappers=[RecordEpisodeStatistics]),
        gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(COOKING, 2)),
    ]:
        envs.reset(seed=0)
        assert save_envs(envs) is None


@pytest.mark.parametrize(
    ("env_id", "keys"), [(COOKING, "tasks episodes worlds rngs"), (MONTEZUMA, "game held rng")]
)
def test_the_states_of_format_1_go_on_alike(env_id, keys):
    envs, fresh = make_vec(env_id), make_vec(env_id)
    envs.reset(seed=0)
    play_all(envs, 2)
    bare = envs.unwrapped
    games = bare.call("get_state") if env_id == MONTEZUMA else [bare.get_state()]
    games = [{key: game[key] for key in keys.split()} for game in games]
    old = {"games": games, "steps": [2, 2]} if env_id == MONTEZUMA else games[0]
    restore_envs(fresh, from_format_1(fresh, stored(old), stored(envs.get_shaping_state())))
    assert same(play_all(fresh, 7), play_all(envs, 7))
