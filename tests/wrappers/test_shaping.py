import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from verbgym.envs.errors import InputError
from verbgym.wrappers.shaping import LanguageShaping, VectorLanguageShaping

COOKING = "verbgym.envs:TextWorldCooking-D2-v0"


def wavy(progress):
    """Depends on everything that a potential can see."""
    weights = np.arange(1, progress.frequencies.shape[1] + 1)
    seen = [np.sum(obs["triplets"] if isinstance(obs, dict) else obs) for obs in progress.observations()]
    lengths = [len(instruction) for instruction in progress.instructions]
    return np.sin((progress.frequencies * weights).sum(axis=1) + progress.steps + lengths + np.array(seen))


def pole(potential=wavy, horizon=500, **kwargs):
    kwargs.setdefault("instruction", "stay up")
    return LanguageShaping(gym.make("CartPole-v1", max_episode_steps=horizon), potential, **kwargs)


def shares(env):
    frequencies, vocabulary = env.progress.frequencies[0], env.unwrapped.vocabulary
    return {vocabulary[i]: pytest.approx(frequencies[i]) for i in np.flatnonzero(frequencies)}


@given(st.integers(0, 1000), st.floats(0, 1), st.floats(0.01, 10))
def test_the_discounted_shaping_of_a_terminated_episode_sums_to_zero(seed, gamma, scale):
    env = pole(scale=scale, gamma=gamma)
    env.action_space.seed(seed)
    for episode in range(2):
        env.reset(seed=seed + episode)
        shapings, terminated = [], False
        while not terminated:
            _, reward, terminated, _, info = env.step(env.action_space.sample())
            assert info["env_reward"] == 1
            shapings.append(reward - 1)
        assert np.polyval(shapings[::-1], gamma) == pytest.approx(0, abs=1e-9)
        assert np.any(shapings)


def test_a_truncated_episode_keeps_its_last_potential():
    env = pole(lambda progress: progress.frequencies[:, 1], horizon=3, scale=2, gamma=0.5)
    env.reset(seed=0)
    rewards = [env.step(action)[1] for action in (1, 0, 1)]
    assert rewards == pytest.approx([1 + 2 * 0.5, 1 + 2 * (0.25 - 1), 1 + 2 * (1 / 3 - 0.5)])


def test_a_space_that_starts_elsewhere_is_counted_from_its_start():
    moved = gym.spaces.Discrete(2, start=-1)
    env = gym.wrappers.TransformAction(gym.make("CartPole-v1"), lambda action: action + 1, moved)
    env = LanguageShaping(env, wavy, instruction="stay up")
    env.reset(seed=0)
    for action in (-1, -1, -1, 0):
        env.step(action)
    assert env.progress.frequencies.tolist() == [[0.75, 0.25]]


def test_a_text_env_counts_the_symbols_of_the_commands_that_ran():
    env = LanguageShaping(gym.make(COOKING), wavy)
    _, info = env.reset(options={"task": 0})
    assert env.progress.instructions == [info["instruction"]]
    env.step("dance")
    env.step(env.action_space.n - 1)
    assert shares(env) == {}
    info = env.step(" Open  FRIDGE")[-1]
    env.step(info["actions"].index("close fridge"))
    assert shares(env) == {"open": 0.25, "close": 0.25, "fridge": 0.5}


def vector_env(kind, mode):
    if kind == "native":
        return gym.make_vec(COOKING, 3, autoreset_mode=mode, max_episode_steps=12)
    env_id = "CartPole-v1" if kind == "pole" else COOKING
    options = {"autoreset_mode": mode, "copy": False}
    return gym.make_vec(env_id, 3, "sync", vector_kwargs=options, max_episode_steps=12)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", ["pole", "native", "sync"])
def test_the_vector_wrapper_pays_what_single_ones_do_with_one_call_a_step(kind, mode):
    calls, rng = [], np.random.default_rng(0)
    instruction = (lambda obs: "go" + "!" * int(200 * abs(obs[0]))) if kind == "pole" else None
    envs = VectorLanguageShaping(
        vector_env(kind, mode), lambda progress: calls.append(1) or wavy(progress), 0.5, 0.9, instruction
    )
    singles = gym.make_vec(
        "CartPole-v1" if kind == "pole" else COOKING,
        3,
        "sync",
        vector_kwargs={"autoreset_mode": mode},
        wrappers=[lambda env: LanguageShaping(env, wavy, 0.5, 0.9, instruction)],
        max_episode_steps=12,
    )
    envs.reset(seed=0)
    obs, _ = singles.reset(seed=0)
    endings = np.zeros(2, int)
    for _ in range(300):
        actions = rng.integers(2, size=3) if kind == "pole" else rng.integers(obs["action_mask"].sum(axis=1))
        _, rewards, terminated, truncated, info = envs.step(actions)
        obs, expected, *_ = singles.step(actions)
        assert rewards == pytest.approx(expected, abs=1e-5)
        assert set(info["env_reward"]) <= {0, 1}
        endings += terminated.sum(), truncated.sum()
        if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            envs.reset(options={"reset_mask": ended})
            obs, _ = singles.reset(options={"reset_mask": ended})
    assert len(calls) == 300 and endings.all()


def test_an_async_text_env_takes_commands_as_text():
    envs = VectorLanguageShaping(gym.make_vec(COOKING, 2, "async"), wavy)
    envs.reset(seed=0)
    envs.step(["look", "dance"])
    envs.close()
    assert envs.progress.frequencies[:, envs.progress.vocabulary.ids["look"]].tolist() == [1, 0]


def test_the_instruction_may_be_a_mission():
    space = gym.spaces.Dict({"mission": gym.spaces.Text(20)})
    env = gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda _: {"mission": "balance"}, space)
    env = LanguageShaping(env, wavy)
    env.reset()
    assert env.progress.instructions == ["balance"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_pays_alike(clone):
    env = LanguageShaping(gym.make(COOKING), wavy)
    env.reset(options={"task": 0})
    env.step("open fridge")
    twin = clone(env)
    assert twin.step("close fridge")[1] == env.step("close fridge")[1] != 0


def test_a_snapshot_brings_back_the_episode_so_far():
    env = LanguageShaping(gym.make(COOKING), wavy)
    env.reset(options={"task": 0})
    env.step("open fridge")
    game, shaping = env.unwrapped.get_state(), env.get_shaping_state()
    first = env.step("close fridge")[1]
    env.unwrapped.set_state(game)
    env.set_shaping_state(shaping)
    assert env.step("close fridge")[1] == first


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pole(instruction=" "), "instruction is empty"),
        (lambda: pole(instruction=lambda obs: ""), "instruction is empty"),
        (lambda: pole(instruction=None), "give the wrapper an instruction"),
        (lambda: pole(gamma=1.5), "gamma from 0 to 1"),
        (lambda: pole("runs/learn"), "a LEARN model or a function"),
        (lambda: pole(lambda progress: [0, 0]), "must have shape"),
        (lambda: pole(lambda progress: [np.nan]), "not a finite number"),
        (lambda: LanguageShaping(gym.make("Pendulum-v1"), wavy), "Discrete"),
        (lambda: LanguageShaping(gym.make_vec("CartPole-v1"), wavy), "takes VectorLanguageShaping"),
        (lambda: VectorLanguageShaping(gym.make("CartPole-v1"), wavy), "takes LanguageShaping"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        env = make()
        env.reset()
        env.step(0)


def test_the_wrappers_import_no_torch():
    code = "import sys, verbgym.wrappers.shaping; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
