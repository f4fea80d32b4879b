"""From free text to at most one available command."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from verbgym.envs.text.decoder import find_command

Words = tuple[str, ...]

_THOUGHTS = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_LABELLED = re.compile(r"\b(?:action|command|answer)[\"'*_]*[:=>][\s*]*(.+)")
_CLAUSE_END = re.compile(r"[\n.,;:!?()<>]|\b(?:and|then|or|but|so|because)\b")
_NEGATION = re.compile(r"\b(?:not|never|cannot|dont|avoid|instead of|rather than|without)\b|n['\u2019]t\b")
_ARTICLES = {"a", "an", "the"}


def parse_reply(reply: str, commands: Sequence[str]) -> str | None:
    """The one command that `reply` asks for; None if it names none, or several.

    Letter case, punctuation, articles and `<think>` blocks are ignored, and so is a clause with a negation.
    If lines have a label such as `Action:`, only they count. A command may be cut short after two words.

    Example:
        >>> commands = ["look", "open fridge", "take knife from table"]
        >>> parse_reply("I'll **take the knife**.", commands)
        'take knife from table'
        >>> parse_reply("open fridge, then look", commands) is None
        True
    """
    if (index := find_command(reply, commands)) is not None:
        return commands[index]
    by_verb: dict[str, dict[Words, str]] = defaultdict(dict)
    for command in commands:
        words = _words(command.lower())
        by_verb[words[0]][words] = command
    named = {command for clause in _clauses(reply) for command in _named_in(clause, by_verb)}
    return named.pop() if len(named) == 1 else None


def _words(text: str) -> Words:
    return tuple(word for word in re.findall(r"[^\W_]+", text) if word not in _ARTICLES)


def _clauses(reply: str) -> list[Words]:
    # Some chat templates open the <think> block themselves, so a reply has only its end.
    text = _THOUGHTS.sub("\n", reply.lower()).rpartition("</think>")[2]
    text = "\n".join(_LABELLED.findall(text)) or text
    return [_words(clause) for clause in _CLAUSE_END.split(text) if not _NEGATION.search(clause)]


def _named_in(clause: Words, by_verb: dict[str, dict[Words, str]]) -> Iterator[str]:
    for start, verb in enumerate(clause):
        commands = by_verb.get(verb, {})
        found = [words for words in commands if clause[start : start + len(words)] == words]
        if found:
            longest = max(found, key=len)
            if len(longest) > 1 or len(clause) == 1:  # "look for a knife" is not `look`
                yield commands[longest]
        elif (length := len(clause) - start) > 1:
            yield from (
                command
                for words, command in commands.items()
                if length < len(words) and words[:length] == clause[start:]
            )
