"""`observability="partial"`, beside the wrapper, whose own tests check it against a plain model of sight."""

import copy
import pkgutil
import random
from functools import partial

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import data_equivalence

from verbgym.envs.errors import InputError, MissingExtraError
from verbgym.wrappers import PartialObservation

same = partial(data_equivalence, exact=True)
IDS = ["TextWorldCooking-D3-v0", "TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0"]


@pytest.mark.parametrize("env_id", IDS)
def test_it_shows_what_the_wrapper_shows_and_the_exits_to_unseen_rooms(env_id):
    env, full, rng = gym.make(env_id, observability="partial"), gym.make(env_id), random.Random(0)
    wrapped = PartialObservation(gym.make(env_id))
    for task in range(8):
        (obs, info), (_, seen), (_, truth) = (e.reset(options={"task": task}) for e in (env, wrapped, full))
        plan, visited, ending = full.unwrapped.floor_plan(truth["triplets"]), set(), [False]
        while not any(ending):
            visited.add(env.unwrapped.floor_plan(info["triplets"]).holders[plan.agent])
            ways = [(room, *way) for room in visited for way in plan.ways(room)]
            exits = {("unexplored", room, bearing) for room, bearing, to, _ in ways if to not in visited}
            count = len(seen["triplets"])
            assert info["triplets"][:count] == seen["triplets"] and info["actions"] == seen["actions"]
            assert sorted(info["triplets"][count:]) == sorted(exits)
            assert env.unwrapped.decode(obs).items() <= info.items() and obs in env.observation_space
            assert obs["action_mask"].sum() == len(info["actions"])
            action = (
                env.unwrapped.expert_action() if rng.random() < 0.4 else rng.randrange(len(seen["actions"]))
            )
            (obs, _, *ending, info), (*_, seen) = env.step(action), wrapped.step(action)


def test_the_expert_wins_every_task(env_id):
    envs = gym.make_vec(env_id, 20, observability="partial", split="test")
    _, info = envs.reset(options={"task": range(20)})
    won = info["is_success"]
    for _ in range(gym.spec(env_id).max_episode_steps):
        info = envs.step(envs.expert_action())[-1]
        assert not info["invalid_action"].any()
        if (won := won | info["is_success"]).all():
            break
    assert won.all()


@pytest.mark.parametrize("env_id", IDS[1:])
def test_the_vector_env_and_its_snapshots_show_what_single_envs_do(env_id):
    make = partial(gym.make_vec, env_id, 3, observability="partial", max_episode_steps=15)
    envs, singles, fresh = make(), make("sync"), make()
    assert same(envs.reset(seed=0)[0], singles.reset(seed=0)[0])
    envs.action_space.seed(0)
    for _ in range(50):
        fresh.set_state(envs.get_state())
        actions = envs.action_space.sample()
        expected = singles.step(actions)[:4]
        assert same(envs.step(actions)[:4], expected) and same(fresh.step(actions)[:4], expected)
    with pytest.raises(InputError, match="another observability"):
        gym.make_vec(env_id, 3).set_state(envs.get_state())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Game .* is not fully supported")
@pytest.mark.parametrize("env_id", ["TextWorldCooking-Explore-v0", IDS[2]])
def test_the_upstream_backend_shows_the_same(env_id, rollout):
    make = partial(gym.make, env_id, observability="partial", train_games=1)
    try:
        upstream = make(backend=pkgutil.resolve_name(gym.spec(env_id).kwargs["domain"]).upstream)
    except MissingExtraError as error:
        pytest.skip(str(error))
    env = make()
    assert same([env.reset(seed=0), *rollout(env, 40)], [upstream.reset(seed=0), *rollout(upstream, 40)])
    assert same(rollout(env, 6), rollout(copy.deepcopy(upstream), 6))


def test_a_picture_shows_only_what_was_seen():
    pytest.importorskip("PIL")
    frames = []
    for observability in ("full", "partial"):
        env = gym.make(IDS[0], observability=observability, render_mode="rgb_array")
        env.reset(seed=0)
        frames.append((env.render() < 100).all(axis=2).sum())
    assert frames[1] < frames[0] / 2
