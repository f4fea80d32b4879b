"""Text in, text out: an env for agents that are language models."""

from collections import deque
from typing import Any

import gymnasium as gym

from verbgym.envs.errors import InputError
from verbgym.envs.snapshots import RestorableWrapper, Seen
from verbgym.wrappers.checks import require_text_env
from verbgym.wrappers.replies import parse_reply
from verbgym.wrappers.strings import Strings

TEMPLATE = """\
You are playing a text game.
Task: {instruction}

The world now:
{facts}

Your last moves:
{history}

Score: {score} of {max_score}

Available commands:
{commands}

Reply with exactly one of the available commands."""
_FIELDS = ("instruction", "facts", "history", "score", "max_score", "commands")


class TextPrompt(RestorableWrapper, gym.Wrapper[str, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Observes a whole prompt, and takes a reply, which `parse_reply` reads.

    `info["command"]` is the command that ran. It is empty after a reply that names none or several, which is
    an invalid action.

    Args:
        env: A text env.
        history: How many of the latest moves the prompt lists.
        template: A format string with any of the fields of `TEMPLATE`.

    Example:
        >>> env = TextPrompt(gym.make("verbgym.envs:TextWorldCooking-D2-v0"))
        >>> prompt, info = env.reset(options={"task": 0})
        >>> prompt, reward, terminated, truncated, info = env.step("Sure! I will open the fridge.")
        >>> info["command"], "fridge is open" in prompt
        ('open fridge', True)
    """

    part_name = "moves"

    def __init__(self, env: gym.Env, history: int = 8, template: str = TEMPLATE) -> None:
        require_text_env(self, env)
        if not isinstance(history, int) or history < 0:
            raise InputError(f"history must be a whole number of at least 0, not {history!r}")
        try:
            template.format(**dict.fromkeys(_FIELDS, ""))
        except (LookupError, ValueError, AttributeError) as error:
            raise InputError(f"bad template ({error!r}); its fields are {', '.join(_FIELDS)}") from error
        gym.utils.RecordConstructorArgs.__init__(self, history=history, template=template)
        gym.Wrapper.__init__(self, env)
        self.observation_space = Strings()
        self.action_space = self._replies = Strings()
        self.template = template
        self._moves: deque[str] = deque(maxlen=history)
        self._command = ""
        self.join_snapshots()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, dict[str, Any]]:
        return self.load_part(None, *self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        """`action` is a reply, or an index such as the expert's."""
        commands, is_reply = self._replies.choices, isinstance(action, str)
        if is_reply:
            action = parse_reply(action, commands) or action
        _, reward, terminated, truncated, info = self.env.step(action)
        command = "" if info["invalid_action"] else action if is_reply else commands[action]
        # A reply is never quoted, so that the prompt's length is bounded.
        move = command or "(your reply did not name exactly one available command)"
        self._moves.append(f"{move} (reward {float(reward):g})" if reward else move)
        self._command = command
        return self._observe(info), reward, terminated, truncated, info | {"command": command}

    def save_part(self) -> list[str]:
        return [self._command, *self._moves]

    def load_part(self, part: list[str] | None, obs: Any, info: dict[str, Any]) -> Seen:
        self._command, *moves = part or [""]
        self._moves = deque(moves, self._moves.maxlen)
        return self._observe(info), info | {"command": self._command}

    def _observe(self, info: dict[str, Any]) -> str:
        self._replies.choices = info["actions"]
        return self.template.format(
            instruction=info["instruction"],
            facts="\n".join([f"{one} {relation} {other}" for one, other, relation in info["triplets"]]),
            history="\n".join(self._moves) or "(none)",
            score=f"{info['score']:g}",
            max_score=f"{info['max_score']:g}",
            commands="\n".join(info["actions"]),
        )
