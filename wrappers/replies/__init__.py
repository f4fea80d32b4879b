"""From a free-text reply to the command that it chose, if it chose one.

Naming a command is not choosing it. A reply chooses only in the forms that `labels.py` and `sentences.py`
list. Words of doubt can cancel such a choice, and no choice rests on their absence alone.
"""

import re
from collections.abc import Collection, Sequence

from verbgym.envs.text.decoder import find_command
from verbgym.wrappers.replies.commands import Choice, Commands, Problem, agreed
from verbgym.wrappers.replies.labels import labelled_choice
from verbgym.wrappers.replies.sentences import unlabelled_choice

__all__ = ["Choice", "Problem", "parse_reply", "read_reply"]

_THOUGHT_TAGS = r"think|thinking|thoughts?|reason|reasoning|reflection|analysis|scratchpad|plan"
_THOUGHT_BLOCK = re.compile(rf"[<\[]({_THOUGHT_TAGS})[>\]].*?(?:[<\[]/\1[>\]]|\Z)", re.DOTALL)
# Some chat templates open the block themselves, so that a reply has only its end.
_END_OF_THOUGHTS = re.compile(rf"[<\[]/(?:{_THOUGHT_TAGS})[>\]]|<\|channel\|>final<\|message\|>")
_END_OF_TURN = re.compile(r"<\|(?:im_end|eot_id|end|endoftext|return)\|>|</s>|<end_of_turn>")
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\uff1a\u2013\u2014\xa0\t", "''\"\":--  ", "\ufeff\u200b")
_LONGEST = 20_000


def parse_reply(reply: str, commands: Sequence[str]) -> str | None:
    """Return the one command that `reply` chooses, or None.

    A command is chosen when it is labelled (`Action: ...`, a JSON field, a tag), stands alone, or is plainly
    announced. Letter case, emphasis and articles do not matter, and a command may be cut short after two
    words if only one begins so.

    Example:
        >>> commands = ["eat carrot", "look", "open fridge", "take knife from table"]
        >>> parse_reply("I'll **take the knife**.", commands)
        'take knife from table'
        >>> parse_reply("Thought 2: I could eat carrot.\\nAction 2: open fridge", commands)
        'open fridge'
        >>> parse_reply("There is no need to eat the carrot.", commands) is None
        True
    """
    return read_reply(reply, commands).command


def read_reply(reply: str, commands: Sequence[str], verbs: Collection[str] = ()) -> Choice:
    """Return what `parse_reply` does, together with the reason if that is None.

    Args:
        verbs: Words that may begin a command, though none that is available now begins with them.

    Example:
        >>> read_reply("open oven", ["open fridge"]).problem, read_reply("Hello!", ["open fridge"]).problem
        ('unavailable', 'no command')
    """
    if (index := find_command(reply, commands)) is not None:
        return Choice(commands[index])
    text = "\n".join(reply.lower().translate(_PLAIN).splitlines())
    text = _END_OF_THOUGHTS.split(_THOUGHT_BLOCK.sub("\n", text))[-1]
    text = re.sub(r" +", " ", _END_OF_TURN.sub("\n", text)).strip()
    if len(text) > _LONGEST:  # an answer comes before its reasons, or after them
        text = f"{text[: _LONGEST // 2]} etc {text[-_LONGEST // 2 :]}"
    available = Commands(commands, verbs)
    return labelled_choice(text, available) or unlabelled_choice(text, available) or agreed([])
