"""The contract of the single env, on every text id."""

import copy
import gc
import itertools
import os
import pickle
import pkgutil
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from verbgym.envs.errors import InputError, MissingExtraError
from verbgym.envs.registration import SPLITS

same = partial(data_equivalence, exact=True)

INFO_TYPES = {
    "instruction": str,
    "triplets": tuple,
    "actions": tuple,
    "action_mask": np.ndarray,
    "score": float,
    "max_score": float,
    "is_success": bool,
    "invalid_action": bool,
    "task": int,
}


def win(env, task=0):
    env.reset(options={"task": task})
    steps = [env.step(env.unwrapped.expert_action())]
    while not any(steps[-1][2:4]):
        steps.append(env.step(env.unwrapped.expert_action()))
    return steps


@pytest.mark.filterwarnings("error")
def test_check_env(env):
    check_env(env.unwrapped, skip_render_check=True)


def test_spaces(env):
    instruction, triplets, actions, mask = (
        env.observation_space[key] for key in ("instruction", "triplets", "actions", "action_mask")
    )
    assert all(type(box) is spaces.Box and box.dtype == np.int16 for box in (instruction, triplets, actions))
    assert (len(instruction.shape), triplets.shape[1], actions.shape[0]) == (1, 3, env.action_space.n)
    assert mask == spaces.MultiBinary(int(env.action_space.n))
    assert isinstance(env.action_space, spaces.Discrete)
    assert len(pickle.dumps(env.action_space)) < 2000, "the space must not hold the env"


def test_observation_and_info_say_the_same(env, rollout):
    vocabulary = env.unwrapped.vocabulary
    for obs, *_, info in [env.reset(seed=0), *rollout(env, 200)]:
        assert obs in env.observation_space
        assert info.keys() == INFO_TYPES.keys() and all(isinstance(info[k], INFO_TYPES[k]) for k in info)
        assert env.unwrapped.decode(obs) == {key: info[key] for key in ("instruction", "triplets", "actions")}
        count = len(info["actions"])
        assert count and list(info["actions"]) == sorted(set(info["actions"]))
        assert obs["action_mask"][:count].all() and not obs["action_mask"][count:].any()
        assert same(info["action_mask"], obs["action_mask"])
        spelt = [" ".join(vocabulary[i] for i in row if i) for row in obs["actions"].tolist() if any(row)]
        assert spelt == [action.lower() for action in info["actions"]]
        rows = [tuple(vocabulary[i] for i in row) for row in obs["triplets"].tolist() if any(row)]
        assert rows == list(info["triplets"]) and len(set(rows)) == len(rows)


def test_a_name_is_one_symbol_in_the_instruction(env_id):
    env, found = gym.make(env_id, observability="full"), 0
    for task in range(20):
        obs, info = env.reset(options={"task": task})
        symbols = {env.unwrapped.vocabulary[i] for i in obs["instruction"]}
        named = {
            name for name, _, _ in info["triplets"] if f" {name} " in info["instruction"].replace(".", " ")
        }
        assert all(any(name in symbol for symbol in symbols) for name in named)
        found += len(named & symbols)
    assert found >= 5


def test_sample_picks_every_available_action_and_no_other(env):
    obs, info = env.reset(seed=0)
    env.action_space.seed(0)
    assert {env.action_space.sample() for _ in range(3000)} == set(range(len(info["actions"])))
    assert same(env.get_wrapper_attr("action_masks")(), obs["action_mask"].astype(bool))


def test_a_copy_of_the_env_samples_alike_and_one_of_the_space_samples_everything(env):
    env.reset(seed=0)
    env.action_space.seed(0)
    twin, space = copy.deepcopy(env), pickle.loads(pickle.dumps(env.action_space))
    assert [twin.action_space.sample() for _ in range(20)] == [env.action_space.sample() for _ in range(20)]
    assert len({space.sample() for _ in range(3000)}) == space.n


def test_rewards_add_up_to_a_score_that_never_falls(env, rollout):
    env.reset(seed=0)
    score = 0
    for result in rollout(env, 500):
        if len(result) == 2:
            score = 0
        else:
            assert type(result[1]) is float and result[1] >= 0 and type(result[2]) is bool
            score += result[1]
        assert result[-1]["score"] == score <= result[-1]["max_score"]


def test_the_sparse_reward_pays_success_once(env_id, rollout):
    env = gym.make(env_id, reward="sparse")
    *before, last = win(env)
    assert (sum(step[1] for step in before), last[1], last[-1]["score"]) == (0, 1, last[-1]["max_score"])
    assert env.step(0)[1:3] == (0, True)
    env.reset(seed=0)
    assert all(step[1] == step[-1]["is_success"] for step in rollout(env, 200) if len(step) == 5)


def test_splits_share_shapes_and_vocabulary(env_id):
    envs = [gym.make(env_id, split=split).unwrapped for split in SPLITS]
    many = "Reworded" in env_id or "Sort" in env_id
    few = [1000 if "Explore" in env_id else 100, 20, 20, 20]
    assert [env.num_tasks for env in envs] == ([2000, 100, 100, 100] if many else few)
    for env in envs:
        assert (env.observation_space, env.vocabulary) == (envs[0].observation_space, envs[0].vocabulary)
        assert win(env, task=19)[-1][-1]["is_success"]


def test_tasks_are_drawn_evenly_or_chosen(env_id):
    env = gym.make(env_id, train_games=100)
    env.reset(seed=0)
    counts = np.bincount([env.reset()[1]["task"] for _ in range(5000)], minlength=100)
    assert counts.min() > 20 and counts.max() < 85
    assert same(env.reset(seed=1, options={"task": 7}), env.reset(seed=2, options={"task": np.int64(7)}))
    for options in [{"task": 100}, {"task": -1}, {"task": 1.0}, {"tsak": 1}]:
        with pytest.raises(InputError, match="task"):
            env.reset(options=options)


def test_text_does_what_its_index_does(env):
    _, info = env.reset(seed=0)
    for index, command in enumerate(info["actions"]):
        env.reset(seed=0)
        by_index = env.step(index)
        env.reset(seed=0)
        assert same(env.step(f" {command.swapcase().replace(' ', '  ')}\n"), by_index)


def test_an_unavailable_action_costs_a_step_or_raises(env, env_id):
    strict = gym.make(env_id, on_invalid="raise")
    obs, info = env.reset(seed=0)
    strict.reset(seed=0)
    for action in [len(info["actions"]), env.action_space.n - 1, "dance", ""]:
        assert same(env.step(action), (obs, 0.0, False, False, info | {"invalid_action": True}))
        with pytest.raises(InputError, match="not available"):
            strict.step(action)
    assert not env.step(0)[-1]["invalid_action"]
    for action in [-1, env.action_space.n, 2**70, 0.0, None, b"look"]:
        with pytest.raises(InputError, match="action"):
            env.step(action)


def test_any_string_runs_one_action_at_most(env_id):
    env = gym.make(env_id)
    obs, info = env.reset(seed=0)
    command = st.sampled_from(info["actions"])
    chain = st.tuples(command, st.sampled_from([". ", ", ", "\n", " then ", " and ", ";", "\0"]), command)

    @given(st.text(st.characters()) | chain.map("".join) | st.sampled_from(["restart", "undo", "quit", "g"]))
    def check(text):
        env.reset(seed=0)
        if " ".join(text.lower().split()) not in map(str.lower, info["actions"]):
            assert same(env.step(text), (obs, 0.0, False, False, info | {"invalid_action": True}))

    check()


@pytest.mark.parametrize(("options", "limit"), [({}, None), ({"max_episode_steps": 100}, 100)])
def test_the_step_limit_is_exact(env_id, options, limit):
    env = gym.make(env_id, **options)
    limit = limit or (50 if "-D" in env_id else env.spec.max_episode_steps)
    for action in ["restart", env.action_space.n - 1]:
        env.reset(seed=0)
        assert [env.step(action)[3] for _ in range(limit)] == [False] * (limit - 1) + [True]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(params=["fast", "upstream"])
def make_on_backend(request, hardest_id, cache, monkeypatch):
    monkeypatch.setenv("VERBGYM_CACHE", cache)
    upstream = pkgutil.resolve_name(gym.spec(hardest_id).kwargs["domain"]).upstream
    make = partial(
        gym.make, hardest_id, backend="fast" if request.param == "fast" else upstream, train_games=1
    )
    try:
        make().close()
    except MissingExtraError as error:
        pytest.skip(str(error))
    return make


@pytest.mark.filterwarnings("ignore:Game .* is not fully supported")
def test_snapshots_and_copies_go_on_alike_on_each_backend(make_on_backend, rollout):
    env, other = make_on_backend(), make_on_backend().unwrapped
    env.reset(seed=0)
    obs, *_, info = [env.step(env.unwrapped.expert_action()) for _ in range(3)][-1]
    state = pickle.loads(pickle.dumps(env.unwrapped.get_state()))
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = rollout(env, 12)
    for restored in (env.unwrapped, other):
        assert same(restored.set_state(state), (obs, info))
    for twin in (*copies, env.unwrapped, other):
        assert same(rollout(twin, 12), expected)
        twin.close()


def test_snapshots_and_copies_draw_the_same_later_tasks(env, rollout):
    env.reset(seed=0)
    rollout(env, 7)
    state, twin = env.unwrapped.get_state(), pickle.loads(pickle.dumps(env))
    assert same(rollout(twin, 120), rollout(env, 120))
    futures = []
    for _ in range(2):
        env.unwrapped.set_state(state)
        futures.append([*rollout(env.unwrapped, 40), env.reset(), env.reset()])
    assert same(*futures)


def test_a_snapshot_of_other_tasks_is_refused(env, env_id):
    env.reset(seed=0)
    with pytest.raises(InputError, match="other tasks"):
        gym.make(env_id, split="test").unwrapped.set_state(env.unwrapped.get_state())


def test_flatten_observation(env):
    obs, _ = env.reset(seed=0)
    flat, _ = gym.wrappers.FlattenObservation(env).reset(seed=0)
    assert same(spaces.unflatten(env.observation_space, flat), obs)


def test_threads_give_the_same_episodes_as_in_turn(env_id, rollout):
    def run(seed):
        env = gym.make(env_id)
        return [env.reset(seed=seed), *rollout(env, 100, seed)]

    with ThreadPoolExecutor(4) as pool:
        assert same(list(pool.map(run, range(4))), list(map(run, range(4))))


def test_what_a_caller_gets_is_its_own(env, env_id):
    expected, arrays = win(gym.make(env_id)), []
    obs, info = env.reset(options={"task": 0})
    for step in expected:
        arrays += [*obs.values(), info["action_mask"], env.unwrapped.action_masks()]
        for array in arrays:
            array.fill(1)
        obs, *_, info = result = env.step(env.unwrapped.expert_action())
        assert same(result, step)
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations(arrays, 2))
    assert same(win(gym.make(env_id)), expected)


@pytest.mark.slow
def test_a_fresh_process_needs_no_torch_and_ignores_the_hash_seed():
    script = """
import hashlib, sys
import gymnasium as gym
from verbgym.envs.registration import text_env_ids
for env_id in text_env_ids():
    env, seen = gym.make(env_id), []
    env.reset(seed=0), env.action_space.seed(0)
    for step in range(200):
        obs, *rest = env.step(env.unwrapped.expert_action() if step % 2 else env.action_space.sample())
        seen += [[array.tobytes() for array in obs.values()], rest, env.unwrapped.get_state()["tasks"]]
        if any(rest[1:3]):
            env.reset()
    print(hashlib.sha256(repr(seen).encode()).hexdigest())
assert not {"torch", "textworld", "PIL"} & sys.modules.keys()"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert first == second != b""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_over_100_000_resets(hardest_id):
    def after(resets):
        for _ in range(resets):
            env.reset()
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array([sys.getallocatedblocks(), pages * resource.getpagesize()])

    env = gym.make(hardest_id)
    env.reset(seed=0)
    warm = after(3000)
    blocks, size = after(100_000) - warm
    assert blocks < 5000 and size < 4 * 2**20


@pytest.mark.parametrize(
    "options",
    [{"split": "dev"}, {"backend": "slow"}, {"reward": "shaped"}, {"on_invalid": "skip"}, {"gmaes": 1}],
)
def test_a_wrong_argument_is_named(env_id, options):
    [(name, value)] = options.items()
    for make in (gym.make, gym.make_vec):
        with pytest.raises(InputError, match=f"unknown ({name} '{value}'|argument '{name}'); choose from"):
            make(env_id, **options)


def test_stepping_before_reset_is_an_error(env):
    with pytest.raises(gym.error.ResetNeeded):
        env.unwrapped.step(0)
