import inspect

import pytest

from verbgym.wrappers import ToolEnv


def expert(game):
    return game.info["actions"][game.env.unwrapped.expert_action()]


def test_act_is_the_only_tool_and_has_a_schema():
    from transformers.utils import get_json_schema

    methods = [name for name, _ in inspect.getmembers(ToolEnv, inspect.isfunction) if name[0] != "_"]
    assert methods == ["act", "get_reward", "reset"]
    assert get_json_schema(ToolEnv().act)["function"]["parameters"]["required"] == ["command"]


@pytest.mark.parametrize(("reward", "total"), [("dense", 4), ("sparse", 1)])
def test_an_episode_pays_the_envs_rewards_and_nothing_after_its_end(reward, total):
    game = ToolEnv(reward=reward)
    assert game.reset(task=3, prompt=[], other="column").endswith("\n".join(game.info["actions"]))
    assert "named no command" in game.act({"not": "text"})
    while not game.info["is_success"]:
        answer = game.act(expert(game))
    assert answer.endswith("you won.") and game.act("look") == "The game is over: you won."
    assert (game.get_reward(), game.info["task"]) == (total, 3)
    game.reset()
    assert game.get_reward() == 0 and "Available commands" in game.act("look")


def test_the_rollouts_of_a_group_get_one_task_without_a_data_set():
    one, other, prompts = ToolEnv(), ToolEnv(), set()
    for _ in range(5):
        prompts.add(prompt := one.reset())
        assert other.reset() == prompt
        one.act(expert(one))
    assert len(prompts) > 1
