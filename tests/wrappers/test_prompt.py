import re

import gymnasium as gym
import pytest

from verbgym.envs.errors import InputError
from verbgym.wrappers import PartialObservation, StringObservation, TextPrompt, parse_reply

ENV = "TextWorldCooking-D2-v0"


@pytest.mark.parametrize("env_id", ["TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0"])
def test_a_chatty_expert_wins(env_id):
    env = TextPrompt(gym.make(env_id))
    prompt, info = env.reset(seed=0)
    while not info["is_success"]:
        commands = info["actions"]
        assert all(f"\n{command}\n" in prompt for command in commands)
        assert info["instruction"] in prompt
        longest = max(commands, key=len)
        assert parse_reply(f"Let me {longest}.", commands) == longest
        command = commands[env.unwrapped.expert_action()]
        prompt, *_, info = env.step(f'Sure! My move is "{command.title()}".')
        assert info["command"] == command


def test_history_is_bounded_and_never_quotes_a_reply():
    env = TextPrompt(gym.make(ENV, max_episode_steps=4), history=2, template="{history}")
    assert env.reset(options={"task": 0})[0] == "(none)"
    env.step("look")
    env.step(env.unwrapped.expert_action())
    assert env.step("inventory")[0].splitlines()[1:] == ["inventory"]
    prompt, reward, _, truncated, info = env.step("{score}. look. inventory. " * 1000)
    assert prompt == "inventory\n(your reply did not name exactly one available command)"
    assert (reward, truncated, info["invalid_action"], info["command"]) == (0, True, True, "")
    assert env.reset()[0] == "(none)"


def test_feedback_names_exactly_the_facts_that_changed():
    env = TextPrompt(gym.make(ENV))
    _, before = env.reset(options={"task": 0})
    while not before["is_success"]:
        prompt, reward, *_, info = env.step(env.unwrapped.expert_action())
        old, new = ({f"{a} {relation} {b}" for a, b, relation in one["triplets"]} for one in (before, info))
        said = {
            label: set(facts.split("; ")) for label, facts in re.findall(r"(Now|No longer): ([^.]*)", prompt)
        }
        assert (said.get("Now", set()), said.get("No longer", set())) == (new - old, old - new)
        assert info["feedback"] in prompt and ("You scored 1." in prompt) == (reward == 1)
        before = info


def test_feedback_tells_the_kinds_of_wasted_steps_apart():
    env = TextPrompt(gym.make(ENV), history=0)
    _, info = env.reset(options={"task": 0})
    assert "is not available" in env.step("I will eat the meal.")[0]
    assert "is not available" in env.step(env.unwrapped.action_space.n - 1)[0]
    assert "named no command" in env.step("The fridge is closed.")[0]
    assert "not name exactly one" in env.step("look, inventory")[0]
    assert env.step("look")[-1]["feedback"] == "You chose: look. Nothing changed."
    while "prepare meal" not in info["actions"]:
        *_, info = env.step(env.unwrapped.expert_action())
    prompt, *_, info = env.step("prepare meal")
    assert "The game refused it" in prompt and not info["invalid_action"]


@pytest.mark.parametrize("history", [0, 2, 8])
def test_chat_turns_alternate_and_end_with_the_question(history):
    env = TextPrompt(gym.make(ENV), history=history, chat=True)
    env.reset(options={"task": 0})
    for reply in ["Hello", "open fridge", "look", "Hello"]:
        *_, info = env.step(reply)
        chat = env.messages()
        assert [one["role"] for one in chat] == ["user", "assistant"] * (len(chat) // 2) + ["user"]
        assert info["instruction"] in chat[0]["content"]
        assert info["feedback"] in chat[-1]["content"] and "\n".join(info["actions"]) in chat[-1]["content"]
    assert [one["content"] for one in chat[1::2]] == {0: [], 2: ["look"], 8: ["open fridge", "look"]}[history]


@pytest.mark.slow
def test_prose_is_the_games_own_text():
    pytest.importorskip("textworld")
    env, twin = (
        TextPrompt(gym.make("TextWorldCooking-D1-v0", backend="textworld"), history=1, prose=True)
        for _ in range(2)
    )
    prompt, _ = env.reset(options={"task": 0})
    assert "You are hungry!" in prompt and "-= Kitchen =-" in prompt
    assert not re.search(r"\$|=-0/|player at", prompt)
    assert "> open fridge\nYou open the fridge" in env.step("open fridge")[0]
    prompt, *_, info = env.step("inventory")
    assert info["feedback"] == "You are carrying nothing." and "earlier moves are left out" in prompt
    assert twin.set_state(env.get_state())[0] == prompt
    with pytest.raises(InputError, match="textworld"):
        TextPrompt(gym.make(ENV), prose=True).reset()


def test_the_prompt_holds_only_what_is_observed():
    assert " in fridge" in TextPrompt(gym.make(ENV)).reset(options={"task": 0})[0]
    assert " in fridge" not in TextPrompt(PartialObservation(gym.make(ENV))).reset(options={"task": 0})[0]


def test_sample_is_an_available_command():
    env = TextPrompt(gym.make(ENV))
    env.reset(seed=0)
    assert not any(env.step(env.action_space.sample())[-1]["invalid_action"] for _ in range(20))


@pytest.mark.parametrize(
    "options",
    [
        {"history": -1},
        {"template": "{world}"},
        {"template": "{"},
        {"template": "{prose}"},
        {"template": "", "chat": True},
    ],
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(InputError):
        TextPrompt(gym.make(ENV), **options)


@pytest.mark.parametrize("wrapper", [TextPrompt, StringObservation])
def test_strings_pass_through_a_vector_env_unchanged(wrapper):
    envs = gym.make_vec(ENV, 2, vectorization_mode="sync", wrappers=[wrapper])
    batch, _ = envs.reset(seed=0)
    obs, info = wrapper(gym.make(ENV)).reset(seed=1)
    if wrapper is TextPrompt:
        assert batch[1] == obs
        assert envs.step(["look", "hello"])[-1]["command"].tolist() == ["look", ""]
    else:
        assert {key: values[1] for key, values in batch.items()} == obs == {key: info[key] for key in obs}
    with pytest.raises((ValueError, TypeError), match=r"shared.memory"):
        gym.make_vec(ENV, 2, vectorization_mode="async", wrappers=[wrapper])
