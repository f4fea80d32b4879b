"""What a language model is told of one episode, and what its replies mean."""

from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from verbgym.envs.errors import InputError
from verbgym.wrappers.replies import Choice, read_reply

Info = dict[str, Any]
Messages = list[dict[str, str]]
"""A chat, in which each message has a `role` and its `content`."""

_OPENING = "You are playing a text game.\nTask: {instruction}"
_FACTS = "The world now:\n{facts}"
_QUESTION = """\
Score: {score} of {max_score}

Available commands:
{commands}

Reply with exactly one of the available commands."""
TEMPLATE = "\n\n".join([_OPENING, _FACTS, "Your last moves:\n{history}", "{feedback}", _QUESTION])
PROSE_TEMPLATE = "\n\n".join([_OPENING, "{prose}", _QUESTION])
_FIELDS = ("instruction", "facts", "history", "feedback", "prose", "score", "max_score", "commands")

_PROBLEMS = {
    "no command": "your reply named no command",
    "unavailable": "your reply named a command that is not available",
    "ambiguous": "your reply did not name exactly one available command",
}


class Move(NamedTuple):
    """One step as it is remembered. No part of it quotes a reply, so that a prompt's length is bounded."""

    command: str
    """It is empty if the reply chose none."""
    summary: str
    feedback: str


class Conversation:
    """Remembers the last moves of an episode, and writes the prompt for the next one.

    `TextPrompt`, `ToolEnv`, the `llm` agent and `export_chats` all use it, so a model is asked in the words
    that it was trained on.

    Args:
        game: The `unwrapped` of a text env. For `prose`, it must be the single env that is played.
        history: How many of the latest moves a prompt holds.
        template: A format string with any of the fields of `TEMPLATE` and `PROSE_TEMPLATE`.
        prose: Show the game's own text in place of facts.
        chat: Give `messages` a turn for each move, in place of one message with the whole prompt.
    """

    def __init__(
        self,
        game: Any,
        history: int = 8,
        template: str | None = None,
        prose: bool = False,
        chat: bool = False,
    ) -> None:
        if not isinstance(history, int) or history < 0:
            raise InputError(f"history must be a whole number of at least 0, not {history!r}")
        if chat and template is not None:
            raise InputError("a template lays out one string, so it cannot be combined with chat")
        self.template = (PROSE_TEMPLATE if prose else TEMPLATE) if template is None else template
        fields = [field for field in _FIELDS if prose or field != "prose"]
        try:
            self.template.format(**dict.fromkeys(fields, ""))
        except (LookupError, ValueError, AttributeError) as error:
            raise InputError(f"bad template ({error!r}); its fields are {', '.join(fields)}") from error
        self._game, self._prose, self._chat = game, prose, chat
        self._moves: deque[Move] = deque(maxlen=history)
        self._info: Info = {}
        self._scene, self._steps = "", 0
        self.last = Move("", "", "")

    def begin(self, info: Info, saved: list[Any] | None = None) -> None:
        """Start an episode from its first `info`, or go on from what `save` gave and the `info` of then."""
        if "triplets" not in info:
            raise InputError("a prompt needs the strings of a text env's info, which this env lacks")
        if self._prose and not self._game.prose():
            raise InputError('only a cooking game with backend="textworld" has prose')
        scene = self._game.prose() if self._prose else ""
        self._scene, self._steps, last, *moves = saved or [scene, 0, ["", "", ""]]
        self._info, self.last = info, Move(*last)
        self._moves = deque((Move(*move) for move in moves), self._moves.maxlen)

    def save(self) -> list[Any]:
        """Return what is remembered, as JSON values."""
        return [self._scene, self._steps, *map(list, [self.last, *self._moves])]

    def read(self, action: Any) -> Choice:
        """Return the command that a reply, or an index, chooses among those that are available."""
        commands = self._info["actions"]
        if not isinstance(action, str):
            return Choice(commands[action]) if action < len(commands) else Choice(None, "unavailable")
        return read_reply(action, commands, self._game.verbs)

    def observe(self, choice: Choice, info: Info, reward: float | None = None) -> None:
        """Note a step from the `info` that it gave. Without a `reward`, the points gained stand for it."""
        gain = info["score"] - self._info["score"]
        if choice.command is None or info["invalid_action"]:
            problem = _PROBLEMS[choice.problem or "unavailable"]
            self.last = Move("", f"({problem})", f"{problem.capitalize()}, so nothing happened.")
        else:
            self.last = self._describe(choice.command, info, gain, gain if reward is None else reward)
        self._moves.append(self.last)
        self._info, self._steps = info, self._steps + 1

    def prompt(self) -> str:
        """Return all that a model needs for its move, as one string."""
        return self.template.format(**self.fields())

    def messages(self) -> Messages:
        """Return the prompt as a chat. Its turns alternate, and the first and the last are the user's."""
        if not self._chat:
            return [{"role": "user", "content": self.prompt()}]
        fields = self.fields()
        turns = [("user", [_OPENING.format(**fields), *self._start()])]
        for move in self._moves or [self.last._replace(command="")] * bool(self._steps):
            if move.command:
                turns += [("assistant", [move.command]), ("user", [])]
            turns[-1][1].append(move.feedback)
        turns[-1][1].extend(part.format(**fields) for part in [_FACTS, _QUESTION][self._prose :])
        return [{"role": role, "content": "\n\n".join(parts)} for role, parts in turns]

    def fields(self) -> dict[str, str]:
        """Return the value of each field of a template."""
        info, moves = self._info, self._moves or [self.last] * bool(self._steps)
        story = [
            f"> {move.command}\n{move.feedback}" if move.command else move.feedback
            for move in moves
            if self._prose
        ]
        return {
            "instruction": info["instruction"],
            "facts": "\n".join(_spell(info["triplets"])),
            "history": "\n".join([move.summary for move in self._moves]) or "(none)",
            "feedback": self.last.feedback or "The game has just begun.",
            "prose": "\n\n".join([*self._start(), *story]),
            "score": f"{info['score']:g}",
            "max_score": f"{info['max_score']:g}",
            "commands": "\n".join(info["actions"]),
        }

    def _start(self) -> list[str]:
        """The game's opening text stays, since it is all that describes the first room."""
        gap = ["(Your earlier moves are left out.)"] if self._steps > max(len(self._moves), 1) else []
        return [self._scene, *gap] if self._prose else []

    def _describe(self, command: str, info: Info, gain: float, reward: float) -> Move:
        before, after = self._info["triplets"], info["triplets"]
        sentences = [f"You chose: {command}."]
        if before != after:
            old, new = set(before), set(after)
            for label, facts, others in [("Now", after, old), ("No longer", before, new)]:
                if changed := _spell(fact for fact in facts if fact not in others):
                    sentences.append(f"{label}: {'; '.join(changed)}.")
        if info["instruction"] != self._info["instruction"]:
            sentences.append(f"The task is now: {info['instruction']}")
        if gain:
            sentences.append(f"You scored {gain:g}.")
        is_refused = len(sentences) == 1 and command.partition(" ")[0] in self._game.refusable
        if len(sentences) == 1:
            sentences.append(
                "The game refused it, and nothing changed." if is_refused else "Nothing changed."
            )
        summary = command + " (refused)" * is_refused + (f" (reward {reward:g})" if reward else "")
        return Move(command, summary, self._game.prose() if self._prose else " ".join(sentences))


def _spell(triplets: Iterable[tuple[str, str, str]]) -> list[str]:
    return [f"{one} {relation} {other}" for one, other, relation in triplets]
