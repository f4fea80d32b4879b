"""Whether a phrase in lower case is a command, with nothing after it that takes the command back."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

Problem = Literal["no command", "unavailable", "ambiguous"]

DOUBT = re.compile(
    r"n't\b|\b(?:no|not|nope|never|cannot|dont|wont|avoid\w*|skip\w*|refuse\w*|reject\w*|forbidden|bad|badly"
    r"|wrong|worst|mistakes?|incorrect|invalid|unwise|foolish|fatal|risky|dangerous|los[et]s?|losing|fail\w*"
    r"|ruin\w*|over|kidding|jok\w+|lies?|wait|actually|however|but|though|although|if|unless|suppose|imagine"
    r"|would(?! like\b)|later|eventually|example|previous\w*|earlier)\b"
)
"""Words that rule a command out, put it off, or make it a supposition."""

DECORATION = " *_`\"'[]"
_WORD = re.compile(r"[^\W_]+")
_ARTICLES = {"a", "an", "the"}
_OPENING = re.compile(r"[ *_`\"'\[>]*[^\W_]")
_CLOSING = re.compile(r"[ *_`\"'\]]*(?:,? ?\b(?:now|first|next|instead|please|again)\b)?[ *_`\"'\]]*")
_SEQUEL = re.compile(r"[,;.]? ?(?:and then|and|then|or|after that|/|->|[,;.])[ *_`\"']*(?:i will |i'll )?")
_REASON = re.compile(r",? ?(?:because|since|instead of|rather than)\b")
_PURPOSE = re.compile(r",? ?(?:so|as it|as this|as that|in order to|to|and (?:see|check|find out))\b ?(\w*)")
_ASIDE = re.compile(r"[,;(#|]|[.!]+(?!\w)|-+ |//")
_RETRACTION = re.compile(
    r"\W*(?:(?:no|nope|not|never|wait)\s*(?:[^\w\s]|$)|no wait|actually|just kidding|oops|never ?mind"
    r"|on second thought|scratch that|cancel|(?:do not|don't) do|would|(?:this |that |which )?"
    r"(?:is|was|would be) (?:an? )?(?:bad|wrong|mistake))"
)


class Choice(NamedTuple):
    """The command that a reply chose, or else None with the reason."""

    command: str | None
    problem: Problem | None = None


def agreed(choices: Iterable[Choice]) -> Choice:
    """Return the choice that all parts of a reply make. Parts that differ choose nothing."""
    distinct = set(choices) or {Choice(None, "no command")}
    return distinct.pop() if len(distinct) == 1 else Choice(None, "ambiguous")


def retracts(text: str) -> bool:
    """Say whether `text` begins by taking back what came before it."""
    return _RETRACTION.match(text[:200]) is not None


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    """Return the words that tell commands apart."""
    return tuple(word for word in _WORD.findall(text.lower()) if word not in _ARTICLES)


class Commands:
    """The available commands, by their words."""

    def __init__(self, commands: Sequence[str], verbs: Collection[str]) -> None:
        self._by_words = defaultdict(list)
        for command in commands:
            if words := words_of(command):
                self._by_words[words].append(command)
        self._verbs = {words[0] for words in self._by_words}.union(verbs)
        self._nouns = {word for words in self._by_words for word in words[1:]} | _ARTICLES

    def begins_with_verb(self, phrase: str) -> bool:
        """Say whether `phrase` has the form of a command, available or not."""
        words = words_of(phrase[:80])
        return bool(words and _OPENING.match(phrase)) and words[0] in self._verbs

    def read(self, phrase: str, labelled: bool = False) -> Choice | None:
        """Return the command that `phrase` is, or None if it does not even begin like one.

        A reason may follow the command, and after a label also a remark.
        """
        if not self.begins_with_verb(phrase):
            return None
        found = [word for word in _WORD.finditer(phrase[:500]) if word[0] not in _ARTICLES]
        fitting, length = list(self._by_words), 0
        for word in found:
            if not (longer := [words for words in fitting if words[length : length + 1] == (word[0],)]):
                break
            fitting, length = longer, length + 1
        whole = [words for words in fitting if len(words) == length]
        if not whole and length < 2:
            return Choice(None, "unavailable")
        tail = phrase[found[length - 1].end() :]
        if problem := self._objection(tail, bool(whole) and length > 1, labelled and bool(whole)):
            return Choice(None, problem)
        return agreed(Choice(command) for words in whole or fitting for command in self._by_words[words])

    def _objection(self, tail: str, is_specific: bool, may_remark: bool) -> Problem | None:
        """Say why the words after a command keep it from being a choice, if they do."""
        tail = _CLOSING.sub("", tail, count=1)
        if not tail.strip(DECORATION + ".!;,"):
            return None
        if _REASON.match(tail):
            return "no command" if any(map(retracts, re.split(r"[.,;]", tail)[1:])) else None
        if purpose := _PURPOSE.match(tail):
            if purpose[1] in self._nouns and purpose[0].startswith("to ") and not is_specific:
                return "unavailable"  # "put carrot to fridge" is not a short "put carrot on table"
            return "no command" if DOUBT.search(tail) and not may_remark else None
        if (sequel := _SEQUEL.match(tail)) and self.begins_with_verb(tail[sequel.end() :]):
            return "ambiguous"
        if may_remark and (aside := _ASIDE.match(tail)):
            remark = tail[aside.end() :].lstrip()
            is_doubted = aside[0][0] not in ".!" and DOUBT.match(remark.removeprefix("only "))
            return "no command" if retracts(remark) or is_doubted else None
        return "unavailable" if tail.lstrip("-")[:1].isalnum() and not DOUBT.search(tail) else "no command"
