import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from verbgym.envs.errors import InputError
from verbgym.wrappers import GataActionFilter, LanguageGuidance, VectorLanguageGuidance
from verbgym.wrappers.visits import fingerprint

COOKING = "verbgym.envs:TextWorldCooking-D2-v0"
LEFT, DOWN, RIGHT, UP = range(4)
WIN = DOWN, DOWN, RIGHT, RIGHT, DOWN, RIGHT


def mostly_right(progress):
    return np.tile([0, 0.5, 1, 0], (len(progress.steps), 1))


def alike(progress):
    return np.ones((len(progress.steps), progress.num_actions))


def lake(fit=mostly_right, **options):
    env = LanguageGuidance(gym.make("FrozenLake-v1", is_slippery=False), fit, 1, instruction="go", **options)
    env.reset(seed=0)
    return env


def rewards(env, actions):
    return [env.step(action)[1] for action in actions]


def test_only_the_first_visit_of_an_episode_pays_and_more_for_a_better_fit():
    env = lake()
    assert rewards(env, [RIGHT, LEFT, DOWN, UP, RIGHT]) == pytest.approx([31**-0.5, 0, 241**-0.5, 0, 0])
    env.reset()
    assert rewards(env, [RIGHT]) == pytest.approx([33**-0.5])


def test_an_ending_earns_no_bonus_and_each_reward_of_the_env_shrinks_later_ones():
    env = lake(alike)
    assert rewards(env, WIN) == pytest.approx([31**-0.5] * 5 + [1])
    assert env.step(LEFT)[-1]["env_reward"] == 0
    env.reset()
    assert rewards(env, [RIGHT, DOWN]) == pytest.approx([31**-0.5 / 2 ** (1 / 3), 0])  # into a hole


def test_the_prior_follows_the_fit_and_gives_way_where_the_agent_has_often_been():
    env = lake()
    weights = 1 / np.sqrt(2 + np.array([30_000, 240, 30, 30_000]))
    assert env.reset()[1]["action_prior"] == pytest.approx(weights / weights.sum())
    for _ in range(20):
        rewards(env, [UP] * 99)
        prior = env.reset()[1]["action_prior"]
    assert prior[RIGHT] / prior[DOWN] == pytest.approx(1.05, abs=0.01)  # it began near 3


def test_a_users_function_says_which_states_are_the_same():
    assert rewards(lake(alike, cell=lambda square: square // 4), WIN[:5]) == pytest.approx(
        np.array([1, 1, 0, 0, 1]) * 31**-0.5
    )


def test_montezuma_is_new_where_the_player_is_and_not_as_its_clock_runs():
    pytest.importorskip("ale_py")
    env = LanguageGuidance(gym.make("verbgym.envs:Montezuma-Task9-v0", obs_type="ram"), alike)
    prior = env.reset(seed=0)[1]["action_prior"]
    assert prior[[0, 3, 11, 14]] / prior[0] == pytest.approx([1, 1, 0.4, 0.16])
    assert not any(rewards(env, [0] * 10))
    assert 2 <= np.count_nonzero(rewards(env, [3] * 6)) <= 5


def test_a_text_env_is_new_where_its_graph_is_and_the_prior_keeps_to_the_mask():
    env = LanguageGuidance(GataActionFilter(gym.make(COOKING)), alike)
    obs, info = env.reset(options={"task": 0})
    assert info["action_prior"] == pytest.approx(obs["action_mask"] / obs["action_mask"].sum())
    paid = np.array(rewards(env, ["inventory", "dance", "open fridge", "close fridge", "open fridge"]))
    assert (paid > 0).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_vector_of_one_pays_what_the_single_wrapper_does(mode):
    inner = gym.make_vec("FrozenLake-v1", 1, "sync", {"autoreset_mode": mode}, is_slippery=False)
    envs, env = VectorLanguageGuidance(inner, mostly_right, 1, instruction="go"), lake()
    envs.reset(seed=0)
    for action in [*WIN, *np.random.default_rng(0).integers(4, size=200)]:
        _, reward, terminated, truncated, info = env.step(action)
        _, together, *_, infos = envs.step(np.array([action]))
        assert together[0] == pytest.approx(reward)
        if terminated or truncated:
            info = env.reset()[1]
            if mode is AutoresetMode.NEXT_STEP:
                _, together, *_, infos = envs.step(np.array([action]))
                assert together[0] == 0
        assert infos["action_prior"][0] == pytest.approx(info["action_prior"])


def test_the_envs_of_a_vector_share_their_counts():
    envs = VectorLanguageGuidance(gym.make_vec("FrozenLake-v1", 3, is_slippery=False), alike, 1, None, "go")
    envs.reset(seed=0)
    assert envs.step(np.array([RIGHT, RIGHT, DOWN]))[1] == pytest.approx(np.array([31, 32, 31]) ** -0.5)


def test_a_snapshot_a_copy_and_a_pickle_go_on_alike():
    env = LanguageGuidance(gym.make(COOKING), alike)
    env.reset(seed=0)
    rewards(env, ["open fridge"])
    commands = ["close fridge", "take knife from counter", "take knife from table", "open fridge"]
    state, twins = env.unwrapped.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = rewards(env, commands)
    env.unwrapped.set_state(state)
    assert any(expected) and all(rewards(one, commands) == expected for one in [env, *twins])


def test_fingerprints_tell_values_apart_whatever_their_containers():
    assert fingerprint({"a": np.int64(1), "b": "x"}) == fingerprint((1, "x"))
    assert len({*map(fingerprint, [(1, 23), (12, 3), (23, 1), "1", 1, np.arange(2), np.arange(3)])}) == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "models/learn"}, "a LEARN model or a function"),
        ({"fit": lambda progress: [1, 1, 1, 1]}, r"the shape \(1, 4\)"),
        ({"fit": lambda progress: [[1, 1, 2, 1]]}, "from 0 to 1"),
        ({"fit": lambda progress: [[1, 1, np.nan, 1]]}, "from 0 to 1"),
        ({"cell": 3}, "must be a function"),
        ({"cell": lambda obs: object()}, "not of object"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        lake(**options)
