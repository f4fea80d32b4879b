import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verbgym.wrappers.replies import parse_reply, read_reply

COMMANDS = [
    "cook carrot with BBQ",
    "cook carrot with oven",
    "eat carrot",
    "grab mug-19",
    "grab mug-194",
    "look",
    "open fridge",
    "put apple on table",
    "take knife from table",
]


def replies(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


CHOOSING = replies(r"""
    @
    `@`
    **@**
    "@."
    > @!
    1. @
    - @
    ```⏎@⏎```
    ```text⏎@⏎```
    @⏎@
    @<|im_end|>
    Sure! @
    Okay, @.
    Please @.
    Don't eat the carrot; @
    The carrot is not here.⏎⏎@
    I need food. @.
    Carrots are kept cold.⏎⏎@
    To cook the carrot I need to find it.⏎`@`
    @⏎⏎This should bring me closer to the goal.
    think: it would be a mistake to eat the carrot now.⏎@
    > think: I could eat carrot⏎> @
    <think>eat carrot</think>@
    eat carrot?</think>⏎⏎@
    <thinking>Action: eat carrot</thinking>⏎@
    I will @.
    I'll **@**.
    Sure! I will @ now.
    Let me @.
    Let's @!
    I am going to @.
    I choose to @.
    I choose: @
    I'll go with "@".
    I think I'll @.
    First, I will @.
    Next, I will @.
    I would like to @.
    I'd like to @, please.
    Sure! I'd love to **@**.
    I would now like to @.
    I'd like to go ahead and @.
    I would like to use the command "@".
    I would like to:⏎@
    I want to @
    We want to @ first.
    I think I want to @.
    I wanna @!
    I wish to @.
    I intend to @.
    I'd prefer to @.
    I would rather @.
    I'd go with "@".
    I want to @ because I need to find the carrot.
    I want to @ so I can find the carrot.
    I want to win. I would like to @.
    I want to @. I would like to find the carrot.
    The carrot is not here, so I'd like to @.
    I want to eat the carrot. I will @.
    I want to eat the carrot, so I will @.
    I will @. I want to eat the carrot.
    Action: I would like to @.
    I would like to run <action>@</action>
    Here is what I would like to do:⏎Action: @
    My move is "@".
    The best action is to @.
    My next command is:⏎⏎@
    Here is my move:⏎```⏎@⏎```
    I will look for food, so I @.
    There is no need to eat the carrot. I will @.
    There is no need to eat the carrot, so I will @.
    Should I eat the carrot? No. I will @.
    I won't eat the carrot. Instead, I will @.
    I will not eat the carrot, I will @ instead.
    Instead of eating the carrot, I will @.
    Let me think. I will @.
    I will @ because I must not eat the carrot.
    I will @ to find the carrot.
    I will @ so that I can eat the carrot.
    I will @. It may help.
    I will @. There is no need to eat the carrot.
    I will @. I don't have the carrot yet.
    The carrot may be near⏎I will @.
    Action: @
    ACTION:@
    Action 12: @
    Action #3 - @
    Act 1: @
    **Action:** @
    **Action**: `@`
    - Action: @
    ### Action⏎@
    Action:⏎⏎```⏎@⏎```
    Action[@]
    action = "@"
    Final Answer: @.
    Next action: @
    Command: @
    Next step: @
    Action: @⏎Next step: eat carrot
    Step 2: Action: @
    Action: I will @.
    Response: Sure! I will @.
    Action: @ (then I can eat carrot)
    Action: @ - I don't have the carrot yet
    Action: @. I must not eat carrot.
    Action: @⏎Reason: it would be wrong to eat carrot.
    Action: @⏎No need to eat the carrot.
    Action: @⏎Next action: eat carrot
    Action: @⏎Observation: you can now eat carrot
    Action: play⏎Action Input: @
    Previous action: eat carrot⏎Action: @
    I could eat carrot. Action: @
    Thought: I must not eat carrot. Action: @
    Thought: I need food, Action: @
    Thought 2: Later I will eat carrot.⏎Action 2: @
    Thought: the action: eat carrot is bad.⏎Action: @
    Thought:⏎I will eat carrot.⏎Action:⏎@
    Options:⏎- eat carrot⏎- look⏎⏎Action: @
    I must not eat carrot, so here is my move:⏎Action: @
    {"action": "@", "why": "afterwards I can eat carrot"}
    {"thought": "No. Action: eat carrot is bad", "action": "@"}
    {"action": "@", "next_action": "eat carrot", "avoid": {"action": "eat carrot"}}
    {"response": "Here you go", "command": "@"}
    Here it is:⏎```json⏎{⏎  "reasoning": "do not eat carrot",⏎  "nextAction": "@"⏎}⏎```
    {'thought': 'do not eat carrot', 'action': '@'}
    {action: "@", why: "eat carrot later"}
    {"action": "@", "why": "afterwards I can eat car
    [{"action": "@"}]
    <tool_call>⏎{"name": "act", "arguments": {"command": "@"}}⏎</tool_call>
    <action>@</action>
    <action>⏎  @⏎</action> and then I can eat carrot
    <reason>not eat carrot</reason><answer>@</answer>
    I could eat carrot. I go with <command>@</command>.
    <action>@
    [ACTION] @ [/ACTION]
    \boxed{@}
""")

ONLY_NAMING = replies(r"""
    There is no need to @.
    It would be a mistake to @ now.
    Only a fool would @.
    I am tempted to @.
    I refuse to @.
    I forgot to @.
    I could @.
    I might @.
    I would @.
    I wouldn't like to @.
    I would not like to @.
    I don't want to @.
    I never want to @.
    I want to not @.
    I wanted to @.
    I'd rather not @.
    I wish I could @.
    Do I want to @?
    I don't think I want to @.
    If I want to @, I need food.
    I would like to @, but it is raw.
    I'd like to @ later.
    I'd like to @ once it is cooked.
    I want to @, so I need to cook it.
    I want to @. I need a stove.
    I want to @. It is raw, though.
    I want to @. I'd rather sleep.
    I want to @. I will roast the potato.
    I would like to avoid:⏎Action: @
    Thought: I want to @.
    I should not @
    I will not @.
    I will never, ever, @.
    I don't think I will @.
    I doubt I will @.
    Do you think I will @?
    Should I @?
    @?
    @? No.
    @ is a bad idea
    "@" loses the game
    @ and you lose
    @, and the game is over.
    @ later
    @ (not yet)
    @. No, wait.
    @. Game over.
    @⏎That would lose the game.
    ~~@~~
    ❌ @
    Ne pas @
    Never: @
    Avoid:⏎@
    Things that lose the game:⏎- @
    Moves to steer clear of⏎@
    # Blunders⏎⏎@
    The following loses the game.⏎@
    What would end the game? @.
    I must never do one thing. @.
    Roast the potato. @.
    Roast the potato in butter.⏎@.
    Blunders.⏎@
    Steer well clear of this.⏎@
    One move loses at once.⏎@
    The recipe says to @.
    The note says "Be bold. I will @." and nothing else.
    You told me: I will @.
    If I get hungry, I will @.
    If it is cooked, so I will @.
    Once it is cooked, I will @.
    When the time comes I will @.
    Later I will @.
    Then I will @.
    I will @ later.
    I will @ next turn.
    I will @ only if I must.
    I will @ after cooking.
    I will @ when it is ready.
    I will @... not!
    I will @. Actually, no.
    I will @. Just kidding.
    I will @. On second thought, that is silly.
    I will @, but first I need a knife.
    I will @. I changed my mind.
    I will @. I need to cook first.
    I will @. I should not.
    I will @. I won't do that.
    I will @. There is no need.
    I will roast the potato. I will @.
    I need a knife. Next, I will @.
    To lose the game, I will @.
    think: it would be a mistake to @ now.
    think: @
    > think: I will @.
    Think[I will @]
    Thought 3: Hmm. I will @.
    **Thought:** I will @.
    Thought:⏎I will @.
    Thought:⏎⏎@
    OK. Thought: hmm. I will @.
    Thought: Action: @
    Plan: @
    Reasoning: I will @.
    Observation: @
    <think>@
    <think>Action: @</think>
    [THINK]@[/THINK]
    <thought>⏎@⏎</thought>
    <avoid>@</avoid>
    <avoid>⏎@⏎</avoid>
    <avoid><action>@</action></avoid>
    Do not reply with <action>@</action>
    I could say <action>@</action>
    think: one reply is <action>@</action>
    <action>@</action> would be a mistake.
    {"action": "@"} is wrong
    Bad action: @
    Last action: @
    Wrong answer: @
    Action to avoid: @
    An example of what not to do:⏎Action: @
    Action: do not @
    Action: @?
    Action: @ is a mistake
    Action: @ (not yet)
    Action: @, if I must
    Action: @⏎No, wait.
    Action: none. I could @.
    @ is bad. Action: fly
    Action: fly⏎@
    {"thought": "@"}
    {"thought": "I will @."}
    {"thought": "Hmm. Action: @"}
    {"thought": "Hmm. Action: @
    {⏎"thought":⏎"@"⏎}
    {"rejected_action": "@"}
    {"avoid": {"action": "@"}}
    {"avoid": {"action": "@"}
    {"action": null, "why": "@"}
    {"action": "do not @"}
    I will not send {"action": "@"}
""")


@pytest.mark.parametrize("form", CHOOSING)
def test_a_reply_chooses(form):
    for said, command in [
        ("open fridge", "open fridge"),
        ("Open the Fridge", "open fridge"),
        ("look", "look"),
    ]:
        assert parse_reply(form.replace("@", said), COMMANDS) == command


@pytest.mark.parametrize("form", ONLY_NAMING)
def test_naming_a_command_does_not_run_it(form):
    for said in ["eat carrot", "eat the carrot", "take the knife", "look"]:
        assert parse_reply(form.replace("@", said), COMMANDS) is None


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ("  OPEN   fridge\r\n", "open fridge"),
        ("Thought: hmm\r\nAction: look\r\n", "look"),
        ("> cook the carrot with the bbq!", "cook carrot with BBQ"),
        ('{"action": "open_fridge"}', "open fridge"),
        ("I\u2019ll look.", "look"),
        ("Action\uff1a look", "look"),
        ("take knife", "take knife from table"),
        ("I will take the knife to slice the carrot.", "take knife from table"),
        ("1. grab mug-19", "grab mug-19"),
        ("Hmm. " * 10_000 + "\nAction: look", "look"),
        ("open fridge. look", "ambiguous"),
        ("open fridge, then look", "ambiguous"),
        ("I want to open the fridge. I'd like to eat the carrot.", "ambiguous"),
        ("I would like to open the oven.", "unavailable"),
        ("take knife then eat carrot", "ambiguous"),
        ("Action: look\nAction: eat carrot", "ambiguous"),
        ("Action: look, eat carrot", "ambiguous"),
        ("Action: open fridge or eat carrot", "ambiguous"),
        ('{"action": ["look", "eat carrot"]}', "ambiguous"),
        ('{"action": "look", "action": "eat carrot"}', "ambiguous"),
        ("<action>look\neat carrot</action>", "ambiguous"),
        ("cook carrot", "ambiguous"),
        ("grab mug", "ambiguous"),
        ("cook carrot with stove", "unavailable"),
        ("take knife from counter", "unavailable"),
        ("I will put the apple to the fridge.", "unavailable"),
        ("I will open the oven.", "unavailable"),
        ("look for a knife", "unavailable"),
        ("grab mug-1", "unavailable"),
        ("open", "unavailable"),
        ("Action: fly", "unavailable"),
        ("Action: put apple (in the fridge)", "no command"),
        ("There is no need to eat the carrot.", "no command"),
        ("Hello!", "no command"),
        ("3", "no command"),
        ("", "no command"),
    ],
    ids=lambda value: value[:40],
)
def test_the_command_or_the_reason_for_none(reply, result):
    command, problem = read_reply(reply, COMMANDS)
    assert (command or problem) == result


@pytest.mark.parametrize("env_id", ["TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0"])
def test_every_command_of_a_game_can_be_chosen(env_id):
    env = gym.make(env_id)
    _, info = env.reset(seed=0)
    for _ in range(4):
        for command in info["actions"]:
            for form in ("I will @.", 'Action 2: "@"', '{"action": "@"}'):
                assert parse_reply(form.replace("@", command), info["actions"]) == command
        *_, info = env.step(env.unwrapped.expert_action())


@given(st.lists(st.sampled_from([*"{}[]<>\"':,.\n *", "action", "i will ", "think", "eat", "look"])))
def test_no_reply_runs_a_command_that_it_lacks(parts):
    assert parse_reply(reply := "".join(parts), COMMANDS) in (None, "look" if "look" in reply else None)


@pytest.mark.parametrize(
    "part", ["{", '{"a":', '{"action":[', "<think>", "<action>", "action:", ", so ", "*", ". ", "i want to "]
)
def test_a_model_that_repeats_itself_chooses_nothing(part):
    assert parse_reply(part * 2000, COMMANDS) is None
