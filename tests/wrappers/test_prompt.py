import gymnasium as gym
import pytest

from verbgym.envs.errors import InputError
from verbgym.wrappers import PartialObservation, StringObservation, TextPrompt, parse_reply

ENV = "TextWorldCooking-D2-v0"
COMMANDS = [
    "cook carrot with BBQ",
    "cook carrot with oven",
    "eat carrot",
    "grab mug-19",
    "grab mug-194",
    "look",
    "open fridge",
    "take knife from table",
]


@pytest.mark.parametrize(
    ("reply", "command"),
    [
        ("  OPEN   fridge\r\n", "open fridge"),
        ("`look`", "look"),
        ("> cook the carrot with the bbq!", "cook carrot with BBQ"),
        ("I will look for food, so I open the fridge.", "open fridge"),
        ("open fridge\nopen fridge", "open fridge"),
        ("take knife", "take knife from table"),
        ("1. grab mug-19", "grab mug-19"),
        ("I could eat carrot or look.\n**Action:** open fridge", "open fridge"),
        ('{"thought": "eat carrot?", "action": "open_fridge"}', "open fridge"),
        ("<action>look</action>", "look"),
        ("<think>eat carrot</think>open fridge", "open fridge"),
        ("eat carrot?</think>open fridge", "open fridge"),
        ("Don't eat the carrot; open the fridge", "open fridge"),
        ("<think>eat carrot", None),
        ("I should not eat carrot", None),
        ("open fridge. look", None),
        ("take knife then eat carrot", None),
        ("Action: look\nAction: eat carrot", None),
        ("eat carrot is bad. Action: fly", None),
        ("cook carrot", None),
        ("cook carrot with stove", None),
        ("take knife from counter", None),
        ("grab mug", None),
        ("grab mug-1", None),
        ("open", None),
        ("3", None),
        ("", None),
    ],
)
def test_parse_reply(reply, command):
    assert parse_reply(reply, COMMANDS) == command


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


def test_the_prompt_holds_only_what_is_observed():
    assert " in fridge" in TextPrompt(gym.make(ENV)).reset(options={"task": 0})[0]
    assert " in fridge" not in TextPrompt(PartialObservation(gym.make(ENV))).reset(options={"task": 0})[0]


def test_sample_is_an_available_command():
    env = TextPrompt(gym.make(ENV))
    env.reset(seed=0)
    assert not any(env.step(env.action_space.sample())[-1]["invalid_action"] for _ in range(20))


@pytest.mark.parametrize("options", [{"history": -1}, {"template": "{world}"}, {"template": "{"}])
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
