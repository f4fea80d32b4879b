"""Finds the command that stands alone, or is plainly announced, in a reply in lower case with no label."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from verbgym.wrappers.replies.commands import DECORATION, DOUBT, Choice, Commands, agreed, words_of

THOUGHT = re.compile(
    r"[\W_]*(?:(?:my|inner|internal) )?(?:think|thinking|thoughts?|reason|reasoning|rationale|reflection"
    r"|analysis|plan|observation|note)(?: ?#?\d+)?[*_]* ?[:\[][*_ ]*"
)
"""The label of a line in which a model only thinks."""

_SENTENCE_END = re.compile(r"(?<=[.!?;]) |(?<=[.!?][\"'*`]) |(?<=[.!?]\*\*) ")
_FENCE = re.compile(r"```\w*|[-=*_]{3,}")
_BULLET = re.compile(r"(?:[-+\u2022*]|\d+[.)]) ")
_GREETING = r"(?:ok|okay|sure|alright|all right|yes|well|great|certainly|of course|got it|understood)"
_FILLERS = re.compile(
    rf"[ *_>\"]*(?:(?:{_GREETING}|so|now|first|therefore|thus|instead(?! of)|please"
    r"|for now|this time)[,!]? )*"
)
_ANNOUNCEMENT = re.compile(
    r"(?:i think )?(?:(?:i|we)(?: will|'ll| shall|(?: am|'m| are|'re) (?:now )?(?:going to|gonna))"
    r"|let me|let's|let us|i(?: have|'ve)? (?:choose|chose|chosen|decide|decided|opt|pick|select)(?: to)?)"
    r"(?: (?:now|first|just|simply|instead|go ahead and|proceed to|choose to|try to))*"
    r"(?: (?:choose|pick|select|try|type|enter|use|run|execute|do|go with|reply with))?"
    r"(?: (?:the|this|the following) (?:command|action))?(?::|:? +)"
)
_STATEMENT = re.compile(
    r"(?:my|the) (?:(?:next|first|best|chosen|final|correct|right) )*(?:move|action|command|choice|answer)"
    r"(?: (?:now|here))? (?:is|will be)(?: to)?(?::|:? +)"
    r"|here(?: is|'s) my (?:next )?(?:move|action|command): ?|i (?:now )?"
)
_WISH = re.compile(
    r"\b(?:i|we)(?: (?:now|really|just|first|also))?"
    r"(?:(?:(?: would|'d)(?: (?:now|really|just|first))? (?:like|love|want)| want| wish| intend) to| wanna"
    r"|(?P<compares>(?: would|'d)? prefer to|(?: would|'d) rather)"
    r"|(?: would|'d)(?= (?:choose|pick|select|go with)\b))\b"
)
_MEANS = re.compile(
    r"\b(?:so|therefore|which means),? (?:first,? )?(?:i|we)\b(?! can| could| may| might)"
    r"|[.!;\n] ?(?:i|we) (?:\w+ )?(?:need|have to|must|should)\b"
)
"""Words after a wish that make it a goal, which takes another step first."""
_GROUNDS = re.compile(
    r"(?:since|because|as|given|based on|to|in order to|instead of|rather than|now that) [^,]*, "
    r"|(?:i will not|i won't|do not|don't) [^,]*, (?:but )?"
    r"|.*[,-] (?:so|therefore),? "
)
_SUPPOSING = re.compile(
    r"\b(?:if|unless|suppose|imagine|when|once|after|later|eventually|lose|says?|said)\b|[\":]"
)
_MUSING = re.compile(
    r"(?:not|never|avoid|think|see|check|consider|need|have to|help|try|look|start|analy[sz]e)\b"
)
_CONTEXT = re.compile(
    rf"[\W_]*(?:{_GREETING}|the|an?|i|it|we|you|my|our|there|this|that|these|those|nothing|no|maybe|perhaps"
    r"|hopefully|hmm+|since|because|given|based|according|looking|explanation|do not|don't|let me|let's)\b"
)
_EXPLANATION = re.compile(
    r"[\W_]*(?:(?:it|this|that|doing so)(?: \w+)?(?:'ll| will| should| may| might| could| can| lets| allows"
    r"| gives| helps| way| (?:is|seems) (?:needed|required|necessary|likely|probably|the))"
    r"|(?:i|we) (?:need|want|hope|expect|can|will not|won't|must not|should not|do not|don't)"
    r"|the|there|maybe|perhaps|hopefully|because|explanation|let me know|let's see|do not|don't)\b"
)
_SECOND_THOUGHT = re.compile(r"\?|\b(?:instead|rather|better|first|before)\b")
_DENIAL = re.compile(r"(?:\bno need to|\bnot|n't)(?: \w+){2}")
_POINTS_AHEAD = re.compile(r"\b(?:following|follows|below|next|this|these|one thing|what|here is|here's)\b")
_FEWEST_WORDS_OF_A_REASON = 4  # a shorter line may be a heading
_LOOK_AHEAD = 300  # characters after a wish


class _Sentence(NamedTuple):
    text: str
    begins_line: bool = True
    is_item: bool = False
    is_quoted: bool = False
    is_thought: bool = False


def unlabelled_choice(text: str, commands: Commands) -> Choice | None:
    """Return what the reply's sentences choose, or None if none of them is a command or announces one.

    A wish may be the goal behind another choice, so it announces a command only if nothing else does.
    """
    if (firm := _plain_choice(text, commands)) and firm.command:
        return firm
    wished = _plain_choice(_wishes_as_deeds(text, commands), commands)
    return wished if wished and wished.command else firm or wished


def _wishes_as_deeds(text: str, commands: Commands) -> str:
    """Write a wish for a command as "i will", and any other wish as "i want to", which may explain one."""

    def plain(wish: re.Match[str]) -> str:
        rest = text[wish.end() : wish.end() + _LOOK_AHEAD]
        announced = _after_announcement(f"i will{rest}")
        if announced and commands.begins_with_verb(announced[0].lstrip()) and not _MEANS.search(rest):
            return "i will"
        return wish[0] if wish["compares"] else "i want to"

    return _WISH.sub(plain, text)


def _plain_choice(text: str, commands: Commands) -> Choice | None:
    sentences, choices, refused = list(_sentences(text)), [], False
    for i, sentence in enumerate(sentences):
        before = sentences[i - 1] if i else None
        choice = None if sentence.is_thought else _choice(sentence, before, commands)
        if choice:
            choices.append(choice)
            refused |= not _is_free_standing(sentence, before, commands)
        elif choices:  # only an explanation may follow a choice
            refused |= not _explains(sentence, choices[-1])
    if not choices:
        return None
    return agreed([] if refused and agreed(choices).command else choices)


def _sentences(text: str) -> Iterator[_Sentence]:
    thinking = False
    for line in map(str.strip, text.split("\n")):
        if thought := THOUGHT.match(line):
            thinking = thought.end() == len(line)  # a label alone heads a paragraph
            yield _Sentence(line, is_thought=True)
        elif not line or _FENCE.fullmatch(line):
            thinking = False
        elif thinking:
            yield _Sentence(line, is_thought=True)
        else:
            bullet, quotes, is_thought = _BULLET.match(line), 0, False
            for i, part in enumerate(_SENTENCE_END.split(line[bullet.end() :] if bullet else line)):
                is_thought |= bool(THOUGHT.match(part))
                yield _Sentence(part, not i, bool(bullet), quotes % 2 == 1, is_thought)
                quotes += part.count('"')


def _choice(sentence: _Sentence, before: _Sentence | None, commands: Commands) -> Choice | None:
    if before and (lead := _after_announcement(before.text)) and not lead[0].strip(DECORATION):
        return commands.read(sentence.text)
    if announced := _after_announcement(sentence.text if before else sentence.text.removeprefix("next, ")):
        phrase, is_intent = announced
        choice = commands.read(phrase)
        if choice and choice.command:
            return choice
        if _MUSING.match(phrase) or not phrase.strip(DECORATION):
            return None
        return choice or (Choice(None, "no command") if is_intent else None)
    return commands.read(sentence.text) or commands.read(_FILLERS.sub("", sentence.text, count=1))


def _after_announcement(sentence: str) -> tuple[str, bool] | None:
    """Return what is announced, and whether the words before it could introduce nothing but a deed."""
    text = _FILLERS.sub("", sentence, count=1)
    starts = [text]
    if (grounds := _GROUNDS.match(text)) and not _SUPPOSING.search(grounds[0]):
        starts.insert(0, _FILLERS.sub("", text[grounds.end() :], count=1))
    for start in starts:
        if found := _ANNOUNCEMENT.match(start) or _STATEMENT.match(start):
            return start[found.end() :], found.re is _ANNOUNCEMENT
    return None


def _explains(sentence: _Sentence, choice: Choice) -> bool:
    """Say whether a sentence after a choice leaves it standing. Any doubt must be about another thing."""
    if not (sentence.is_thought or _EXPLANATION.match(sentence.text)) or _SECOND_THOUGHT.search(
        sentence.text
    ):
        return False
    about_the_choice = {"it", "this", "that", "so", "game", *words_of(choice.command or "")}
    return not DOUBT.search(sentence.text) or (
        _DENIAL.search(sentence.text) is not None and about_the_choice.isdisjoint(words_of(sentence.text))
    )


def _is_free_standing(sentence: _Sentence, before: _Sentence | None, commands: Commands) -> bool:
    """Say whether a choice is the reply's own, and not a quotation, an item of a list, or an answer."""
    if before is None:
        return True
    if sentence.is_quoted or sentence.is_item:
        return False
    lead = _after_announcement(before.text)
    if (lead and not lead[0].strip(DECORATION)) or _choice(before, None, commands):
        return True
    context = before.text.rstrip(DECORATION)
    is_doubtful = bool(DOUBT.search(context))
    if context.endswith(":") or (is_doubtful and _POINTS_AHEAD.search(context)):
        return False
    if before.is_thought or re.fullmatch(rf"{_GREETING}\W*", context):
        return True
    if _after_announcement(sentence.text):
        return (context.endswith((".", "!", ";", "?")) or not is_doubtful) and not _SUPPOSING.match(context)
    is_bare_line = sentence.begins_line and not sentence.text.rstrip(DECORATION).endswith((".", "!", ";"))
    if is_bare_line and context.endswith(".") and len(words_of(context)) >= _FEWEST_WORDS_OF_A_REASON:
        return not (is_doubtful or _POINTS_AHEAD.search(context)) or bool(_CONTEXT.match(context))
    if not (context.endswith((".", "!", ";")) and _CONTEXT.match(context)):
        return False
    return sentence.begins_line or not is_doubtful or context.startswith(("do not ", "don't "))
