import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics, TransformReward
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported

from verbgym.envs.errors import InputError
from verbgym.wrappers import GataActionFilter, SB3VecEnv, VectorLanguageShaping

ENV = "TextWorldCooking-D1-v0"


def test_the_last_step_keeps_what_vector_wrappers_report():
    game = gym.make_vec(ENV, 1, autoreset_mode="SameStep")
    scaled = TransformReward(RecordEpisodeStatistics(game), lambda rewards: 10 * rewards)
    envs = SB3VecEnv(VectorLanguageShaping(scaled, lambda progress: np.ones(1)))
    envs.reset()
    infos, ended = [], False
    while not ended:
        _, _, [ended], [info] = envs.step(game.expert_action())
        infos.append(info)
    assert sum(info["env_reward"] for info in infos) == 40
    assert (info["episode"]["r"], info["episode"]["l"], info["score"]) == (4, len(infos), 4)
    assert not info["TimeLimit.truncated"]


def test_a_value_for_all_envs_reaches_each_whole():
    class Labelled(gym.vector.VectorWrapper):
        def step(self, actions):
            *outcome, info = super().step(actions)
            return *outcome, info | {"level": "easy", "rates": {"noise": 0.5}}

    envs = SB3VecEnv(Labelled(gym.make_vec(ENV, 4, autoreset_mode="SameStep")))
    envs.reset()
    infos = envs.step(np.zeros(4, int))[-1]
    assert [(info["level"], info["rates"]) for info in infos] == [("easy", {"noise": 0.5})] * 4


def test_calls_reach_the_single_envs_of_a_sync_env():
    same_step = {"autoreset_mode": "SameStep"}
    inner = gym.make_vec(ENV, 2, "sync", vector_kwargs=same_step, wrappers=[GataActionFilter])
    envs = SB3VecEnv(inner)
    envs.set_options({"task": 3})
    obs = envs.reset()
    assert is_masking_supported(envs) and np.array_equal(get_action_masks(envs), obs["action_mask"])
    assert [info["task"] for info in envs.step(np.zeros(2, int))[-1]] == [3, 3]
    envs.set_attr("note", [1, 2])
    assert [env.get_wrapper_attr("note") for env in inner.envs] == envs.get_attr("note") == [[1, 2]] * 2


def test_the_native_env_takes_a_task_for_each_env():
    envs = SB3VecEnv(gym.make_vec(ENV, 2, autoreset_mode="SameStep"))
    envs.set_options([{"task": 3}, {"task": 5}])
    envs.reset()
    assert [info["task"] for info in envs.step(np.zeros(2, int))[-1]] == [3, 5]
    envs.set_options([{"task": 3}, {}])
    with pytest.raises(InputError, match="the same options"):
        envs.reset()


def make(mode):
    same_step = {"autoreset_mode": "SameStep"}
    options = same_step if mode == "vector_entry_point" else {"vector_kwargs": same_step}
    return SB3VecEnv(
        VectorLanguageShaping(gym.make_vec(ENV, 2, mode, max_episode_steps=2, **options), lambda _: [0, 0])
    )


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_each_env_has_its_own_spaces_and_reset_info(mode):
    envs, single = make(mode), gym.make(ENV)
    envs.seed(0)
    envs.reset()
    assert envs.get_attr("action_space") == [single.action_space] * 2
    assert envs.get_attr("observation_space", 1) == [single.observation_space]
    assert envs.get_attr("scale") == [0.1, 0.1] and envs.get_attr("num_tasks") == [100, 100]
    assert envs.reset_infos[1]["task"] == single.reset(seed=1)[1]["task"]
    for _ in range(2):
        obs = envs.step(np.zeros(2, int))[0]
    assert envs.reset_infos[1]["task"] == single.reset()[1]["task"]
    assert np.array_equal(envs.env_method("action_masks", indices=1), obs["action_mask"][1:])
    envs.close()


def test_a_method_reaches_only_the_chosen_envs_or_is_refused():
    envs, native = make("sync"), make("vector_entry_point")
    envs.reset(), native.reset()
    first, second = envs.env_method("get_state")
    envs.env_method("set_state", first, indices=0)
    assert envs.env_method("get_state")[1]["checksum"] == second["checksum"] != first["checksum"]
    assert envs.env_is_wrapped(gym.wrappers.TimeLimit) == [True, True]
    before = native.envs.unwrapped.get_state()["checksum"]
    for method in ("get_state", "reset"):
        with pytest.raises(InputError, match="whole vector env"):
            native.env_method(method)
    assert native.envs.unwrapped.get_state()["checksum"] == before
