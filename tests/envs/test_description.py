import sys
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import ClipReward, vector

from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.envs.snapshots import save_envs
from verbgym.envs.text.vector import TextVectorEnv
from verbgym.wrappers import GataActionFilter

D1 = "TextWorldCooking-D1-v0"


def clipped(**options):
    return ClipReward(gym.make(D1, **options), 0, 0.5)


def fixed():
    return gym.make(D1)


@pytest.fixture(autouse=True)
def users_ids(monkeypatch):
    monkeypatch.setitem(sys.modules, "my_envs", sys.modules[__name__])
    spec = gym.spec(D1)
    clip = WrapperSpec("ClipReward", "gymnasium.wrappers:ClipReward", {"min_reward": 0, "max_reward": 0.5})
    gym.register("Factory-v0", clipped)
    gym.register("Added-v0", spec.entry_point, kwargs=spec.kwargs, additional_wrappers=(clip,))
    yield
    del gym.registry["Factory-v0"], gym.registry["Added-v0"]


CLIPPED = [
    (D1, ["gymnasium.wrappers:ClipReward(min_reward=0, max_reward=0.5)"]),
    (D1, [partial(ClipReward, min_reward=0, max_reward=0.5)]),
    (D1, [(vector.ClipReward, {"min_reward": 0, "max_reward": 0.5})]),
    (clipped, []),
    ("my_envs:clipped", []),
    ("Factory-v0", []),
    ("Added-v0", []),
    (clipped().spec, []),
]


@pytest.mark.parametrize(("env", "wrappers"), CLIPPED)
def test_every_way_to_wrap_plays_the_native_episodes(env, wrappers):
    options = {"split": "valid", "max_episode_steps": 60}
    envs = EnvDescription.of(env, wrappers=wrappers).make_vec(3, **options)
    native, own = gym.make_vec(D1, 3, **options), envs.unwrapped
    assert (own.vocabulary, own.num_tasks, own.task_keys) == (native.vocabulary, 20, native.task_keys)
    (obs, info), _ = (one.reset(seed=0, options={"task": [4, 0, 19]}) for one in (envs, native))
    assert info["task"].tolist() == [4, 0, 19]
    assert own.decode(obs) == native.decode(obs)
    paid, endings = 0, []
    for step in range(60):
        look = [seen["actions"].index("look") for seen in native.decode(obs)]
        actions = own.expert_action() if step < 2 else look
        (obs, rewards, _, truncated, _), (wanted, points, *_) = envs.step(actions), native.step(actions)
        assert data_equivalence(obs, wanted) and np.array_equal(rewards, points / 2)
        paid += rewards.sum()
        endings.append(truncated.all())
    assert paid > 0 and endings == [False] * 59 + [True]


@pytest.mark.parametrize(("env", "wrappers"), [(D1, []), (D1, [GataActionFilter]), ("CartPole-v1", [])])
def test_autoreset_mode_is_given_alike_to_every_env(env, wrappers):
    description = EnvDescription.of(env, wrappers=wrappers)
    for form in ({"autoreset_mode": "SameStep"}, {"vector_kwargs": {"autoreset_mode": "SameStep"}}):
        envs = description.make_vec(2, **form)
        assert envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
        assert isinstance(envs, TextVectorEnv) == (env == D1 and not wrappers)
        assert EnvDescription.of(envs) == description
    envs.reset(seed=0)
    assert (save_envs(envs) is not None) == (env == D1)


def test_a_registered_factory_may_return_a_filter(monkeypatch):
    spec = EnvSpec("Filtered-v0", lambda **options: GataActionFilter(gym.make(D1, **options)))
    monkeypatch.setitem(gym.registry, spec.id, spec)
    envs, won = EnvDescription.of(spec.id).make_vec(5, split="valid"), np.zeros(5, bool)
    assert "look" not in envs.reset(seed=0)[1]["actions"][0]
    envs.pause(0)
    for _ in range(12):
        won |= envs.step(envs.expert_action())[-1]["is_success"]
    assert won.tolist() == [False, True, True, True, True]
    assert envs.reset(seed=0)[1]["_score"].all()


def test_a_factory_without_a_split_argument_has_only_train():
    description = EnvDescription.of(fixed)
    assert description.splits == ("train",)
    assert description.make(split="train").unwrapped.num_tasks == 100


def test_a_wrapper_keeps_its_tuples_and_has_one_spelling():
    spelt = "gymnasium.wrappers:ResizeObservation(shape=(8, 8))"
    for wrapper in (spelt.replace(", ", ","), (gym.wrappers.ResizeObservation, {"shape": (8, 8)})):
        assert EnvDescription.of(D1, wrappers=[wrapper]).wrappers == [spelt]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Cooking"], "unknown env 'Cooking'"),
        (["nowhere:Env-v0"], "cannot import the module"),
        ([D1, {"split": "test"}], "split is not an option"),
        ([D1, {"games": 5}], "paths in quotes"),
        ([D1, {"reward": object()}], "cannot be stored"),
        (["CartPole-v1", {"gravity": 1}], "unexpected keyword argument 'gravity'"),
        ([D1, {}, [lambda env: env]], "with a name"),
        ([D1, {}, ["my_envs:Missing"]], "cannot import the wrapper"),
        ([D1, {}, ["my_envs:D1"]], "neither a class nor a function"),
        ([D1, {}, ["my_envs:clipped(x=open('f'))"]], "plain values"),
        ([D1, {}, [(ClipReward, {"min_reward": np.zeros})]], "plain values"),
        ([D1, {}, [vector.NormalizeReward, GataActionFilter]], "must come before"),
        ([D1, {}, ["builtins:str"]], "not a single Gymnasium env"),
    ],
)
def test_a_bad_description_is_explained(arguments, cause):
    with pytest.raises(InputError, match=cause):
        EnvDescription.of(*arguments).make_vec()


@pytest.mark.parametrize("family", ["TextWorldCooking", "VirtualHomeTidy"])
def test_several_levels_share_one_vocabulary_and_hold_their_tasks_out(family):
    def keys(level, split, **options):
        return gym.make_vec(f"{family}-{level}-v0", split=split, **options).task_keys

    assert keys("D1", "test", extra_levels=["D2", "D1"]) == keys("D1", "test") + keys("D2", "test")
    trained = set(keys("D1", "train", extra_levels="D2"))
    assert trained <= {*keys("D1", "train"), *keys("D2", "train")}
    assert all(len(trained & set(keys(level, "train"))) > 50 for level in ("D1", "D2"))

    envs = gym.make_vec(f"{family}-D1-v0", 40, split="valid", extra_levels=["D2"])
    _, info = envs.reset(options={"task": np.arange(40)})
    assert len(set(info["max_score"])) == 2
    won = np.zeros(40, bool)
    for _ in range(20):
        won |= envs.step(envs.expert_action())[-1]["is_success"]
    assert won.all()


def test_no_held_out_goal_is_a_part_of_another_levels_training_task():
    def goals(split):
        envs = gym.make_vec("VirtualHomeTidy-D1-v0", 200, split=split, extra_levels=["D2"])
        obs, _ = envs.reset(options={"task": np.arange(200) % envs.num_tasks})
        return {goal for seen in envs.decode(obs) for goal in seen["instruction"].split(". ")}

    assert goals("train").isdisjoint(goals("valid") | goals("test") | goals("unseen"))
