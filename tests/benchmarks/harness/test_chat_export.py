import json

import gymnasium as gym
import pytest

from verbgym.agents import Agent, Settings
from verbgym.benchmarks.harness.chat_export import export_chats
from verbgym.benchmarks.main import main
from verbgym.envs.errors import InputError
from verbgym.wrappers import TextPrompt

D1 = "TextWorldCooking-D1-v0"


def read(file):
    return [json.loads(line)["messages"] for line in file.read_text().splitlines()]


@pytest.mark.parametrize("chat", [False, True])
def test_the_chats_replay_to_wins_with_the_same_prompts(chat, tmp_path, capsys):
    file = tmp_path / "new" / "expert.jsonl"
    main(["export", str(file), "--env", D1, "--episodes", "3", "--history", "2", *["--chat"] * chat])
    chats, env = read(file), TextPrompt(gym.make(D1), history=2, chat=chat)
    assert f"wrote {len(chats)} chats" in capsys.readouterr().out
    for task in range(3):
        _, info = env.reset(options={"task": task})
        while not info["is_success"]:
            *prompt, reply = chats.pop(0)
            assert (prompt, reply["role"]) == (env.messages(), "assistant")
            *_, info = env.step(reply["content"])
    assert not chats
    with pytest.raises(SystemExit, match="never overwritten"):
        main(["export", str(file), "--env", D1])


class Mumbler(Agent):
    def reset(self):
        self.replies = iter(["mumble", "LOOK"])

    def act(self, obs, deterministic=False):
        return next(self.replies)


def test_an_invalid_move_is_not_taught_and_nothing_is_left_of_a_failed_export(tmp_path):
    env = gym.make(D1, max_episode_steps=2)
    with pytest.raises(InputError, match="won no episode"):
        export_chats(tmp_path / "a.jsonl", env, Mumbler(Settings(), env), 2, won_only=True)
    assert not list(tmp_path.iterdir())
    assert export_chats(tmp_path / "a.jsonl", env, Mumbler(Settings(), env), 1) == 1
    [[prompt, reply]] = read(tmp_path / "a.jsonl")
    assert reply["content"] == "look" and "not available" in prompt["content"]
