"""Text in, text out: an env for agents that are language models."""

from typing import Any

import gymnasium as gym

from verbgym.envs.snapshots import RestorableWrapper, Seen
from verbgym.wrappers.checks import require_text_env
from verbgym.wrappers.conversation import TEMPLATE as TEMPLATE
from verbgym.wrappers.conversation import Conversation, Messages
from verbgym.wrappers.strings import Strings


class TextPrompt(RestorableWrapper, gym.Wrapper[str, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Observes a whole prompt, and takes a reply, which `parse_reply` reads.

    `info["command"]` is the command that ran. It is empty after a reply that chose none, which is an invalid
    action. `info["feedback"]` says in words what the step did.

    Args:
        env: A text env.
        history: How many of the latest moves the prompt lists.
        template: A format string with any of the fields of `TEMPLATE`, and with `prose` also that field.
        prose: Show the game's own text in place of facts. It needs `backend="textworld"`.
        chat: Give `messages` a turn for each move, in place of one message with the whole prompt.

    Example:
        >>> env = TextPrompt(gym.make("verbgym.envs:TextWorldCooking-D2-v0"), chat=True)
        >>> prompt, info = env.reset(options={"task": 0})
        >>> prompt, reward, terminated, truncated, info = env.step("Sure! I will open the fridge.")
        >>> info["command"], "Now: fridge is open" in prompt
        ('open fridge', True)
        >>> [message["role"] for message in env.messages()]
        ['user', 'assistant', 'user']
    """

    part_name = "moves"

    def __init__(
        self,
        env: gym.Env,
        history: int = 8,
        template: str | None = None,
        prose: bool = False,
        chat: bool = False,
    ) -> None:
        require_text_env(self, env)
        gym.utils.RecordConstructorArgs.__init__(
            self, history=history, template=template, prose=prose, chat=chat
        )
        gym.Wrapper.__init__(self, env)
        self.conversation = Conversation(env.unwrapped, history, template, prose, chat)
        self.observation_space = Strings()
        self.action_space = self._replies = Strings()
        self._started = False
        self.join_snapshots()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, dict[str, Any]]:
        """Start an episode, and return its first prompt."""
        return self.load_part(None, *self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        """Take a reply, or an index such as the expert's."""
        if not self._started:
            raise gym.error.ResetNeeded("call reset() first")
        choice = self.conversation.read(action) if isinstance(action, str) else None
        _, reward, terminated, truncated, info = self.env.step((choice and choice.command) or action)
        self.conversation.observe(choice or self.conversation.read(action), info, float(reward))
        prompt, info = self._observe(info)
        return prompt, reward, terminated, truncated, info

    def messages(self) -> Messages:
        """Return the present prompt as chat messages, each with a `role` and its `content`."""
        return self.conversation.messages()

    def save_part(self) -> list[Any]:
        return self.conversation.save()

    def load_part(self, part: list[Any] | None, obs: Any, info: dict[str, Any]) -> Seen:
        self.conversation.begin(info, part)
        self._started = True
        return self._observe(info)

    def _observe(self, info: dict[str, Any]) -> Seen:
        self._replies.choices, last = info["actions"], self.conversation.last
        return self.conversation.prompt(), info | {"command": last.command, "feedback": last.feedback}
