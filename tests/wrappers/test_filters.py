import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from verbgym import wrappers
from verbgym.envs.errors import InputError
from verbgym.wrappers import ActionFilter, GataActionFilter, PartialObservation, StringObservation

COOKING, TIDYING = "TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0"


class EveryOther(ActionFilter):
    def keep(self, obs, info):
        return np.arange(len(info["actions"])) % 2 == 1


class Nothing(ActionFilter):
    def keep(self, obs, info):
        return [False] * len(info["actions"])


@pytest.fixture(scope="module")
def lm(tiny_lms):
    from verbgym.wrappers.language_model import LanguageModel

    return LanguageModel(tiny_lms["encoder"])


@pytest.fixture(params=["gata", "truncation", "partial", "stacked", "nothing"])
def filtered(request):
    """An env with a filter, and the same env without."""
    env_id = TIDYING if request.param in ("partial", "stacked") else COOKING
    wrap = {
        "gata": GataActionFilter,
        "truncation": lambda env: wrappers.LanguageTruncation(env, request.getfixturevalue("lm"), 0.8),
        "partial": PartialObservation,
        "stacked": lambda env: EveryOther(gym.wrappers.RecordEpisodeStatistics(PartialObservation(env))),
        "nothing": Nothing,
    }[request.param]
    return wrap(gym.make(env_id, render_mode="ansi")), gym.make(env_id)


def test_a_filter_keeps_the_contract(filtered):
    env, plain = filtered
    env.action_space.seed(0)
    for task in range(3):
        (obs, info), (_, whole) = env.reset(options={"task": task}), plain.reset(options={"task": task})
        ending = (False, False)
        while not any(ending):
            commands = info["actions"]
            mask = np.arange(env.action_space.n) < len(commands)
            assert commands
            assert list(commands) == [command for command in whole["actions"] if command in commands]
            for masks in (obs["action_mask"], info["action_mask"], env.unwrapped.action_masks()):
                assert np.array_equal(masks, mask)
            assert obs in env.observation_space
            assert env.unwrapped.decode(obs).items() <= info.items()
            assert env.render().endswith(f"{len(commands) - 1} {commands[-1]}\n")

            action = env.action_space.sample()
            obs, reward, *ending, info = env.step(action if task else commands[action].upper())
            _, true_reward, *true_ending, whole = plain.step(commands[action])
            assert (reward, ending, info["invalid_action"]) == (true_reward, true_ending, False)
            assert set(info["triplets"]) <= set(whole["triplets"])


def test_snapshots_and_copies_go_on_alike(filtered):
    env, _ = filtered
    env.reset(seed=1)
    for _ in range(6):
        obs, *_ = env.step(env.action_space.sample())
    state, copies = env.unwrapped.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    later = env.step(0)
    assert all(data_equivalence(other.step(0), later) for other in copies)
    env.reset(seed=2)
    assert data_equivalence(env.unwrapped.set_state(state)[0], obs)


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize("wrapper", [GataActionFilter, PartialObservation, StringObservation])
def test_gymnasium_accepts_and_rebuilds_it(wrapper):
    env = wrapper(gym.make(COOKING))
    check_env(env, skip_render_check=True)
    assert data_equivalence(gym.make(env.spec).reset(seed=3), env.reset(seed=3))


def test_a_hidden_action_is_invalid():
    env = EveryOther(gym.make(COOKING, max_episode_steps=3))
    hidden = env.env.reset(seed=0)[1]["actions"][0]
    before, info = env.reset(seed=0)
    for step, action in enumerate([hidden, len(info["actions"]), env.action_space.n - 1]):
        obs, _, _, truncated, info = env.step(action)
        assert info["invalid_action"]
        assert data_equivalence(obs, before)
        assert truncated == (step == 2)
    for action in (-1, env.action_space.n, 0.5):
        with pytest.raises(InputError):
            env.step(action)
    strict = GataActionFilter(gym.make(COOKING, on_invalid="raise"))
    strict.reset(seed=0)
    with pytest.raises(InputError, match="look"):
        strict.step("look")


def test_the_expert_is_renumbered_or_refused():
    env = gym.wrappers.RecordEpisodeStatistics(PartialObservation(GataActionFilter(gym.make(COOKING))))
    env.reset(seed=0)
    terminated = truncated = False
    while not (terminated or truncated):
        _, _, terminated, truncated, info = env.step(env.unwrapped.expert_action())
    assert info["is_success"]

    class OnlyLook(ActionFilter):
        def keep(self, obs, info):
            return [command == "look" for command in info["actions"]]

    env = OnlyLook(gym.make(COOKING))
    env.reset(seed=0)
    with pytest.raises(InputError, match="OnlyLook hides the expert's command"):
        env.unwrapped.expert_action()


def test_gata_filter_hides_only_look_and_examine():
    everything = set(gym.make("TextWorldCooking-D1-v0").reset(seed=0)[1]["actions"])
    kept = set(GataActionFilter(gym.make("TextWorldCooking-D1-v0")).reset(seed=0)[1]["actions"])
    assert {command.split()[0] for command in everything - kept} == {"look", "examine"}
    assert {command for command in kept if command.startswith(("examine", "inv"))} == {
        "examine cookbook",
        "inventory",
    }


def test_truncation_is_the_mask_of_gata_trufll_and_reads_a_string_once(lm, monkeypatch):
    from verbgym.agents.batch import Batch
    from verbgym.agents.prior.scorer import Scorer
    from verbgym.agents.transfer import to_device

    plain = gym.make("TextWorldCooking-D2-v0")
    obs, info = plain.reset(seed=0)
    scorer = Scorer(lm, plain.unwrapped.vocabulary)
    [scores] = scorer.target_scores(to_device(scorer.index(Batch.from_obs(obs)), "cpu")).numpy()
    commands, kept = np.array(info["actions"]), scores > lm.cutoff(0.6, plain.unwrapped.vocabulary)
    assert 1 < kept.sum() < len(kept)
    for threshold, expected in [(1.0, commands[[scores.argmax()]]), (0.6, commands[kept])]:
        env = wrappers.LanguageTruncation(plain, lm, threshold)
        assert list(env.reset(seed=0)[1]["actions"]) == expected.tolist()

    read, vectors = [], lm.vectors
    monkeypatch.setattr(lm, "vectors", lambda texts: read.extend(texts) or vectors(texts))
    env.action_space.seed(0)
    for _ in range(20):
        env.step(env.action_space.sample())
    assert 0 < len(read) == len(set(read))


def test_filters_work_in_vector_envs():
    envs = gym.make_vec(COOKING, 2, vectorization_mode="sync", wrappers=[GataActionFilter])
    obs, info = envs.reset(seed=0)
    assert not any("look" in commands for commands in info["actions"])
    assert np.array_equal(envs.call("action_masks"), obs["action_mask"])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gym.make("CartPole-v1"), "text actions"),
        (lambda: gym.make_vec(COOKING, 2), "single env"),
        (lambda: StringObservation(gym.make(COOKING)), "array observations"),
    ],
)
def test_a_wrong_env_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        GataActionFilter(make())


def test_the_package_imports_no_torch():
    code = "import sys; from verbgym.wrappers import *; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
