"""Finds the commands that a reply in lower case labels: in a JSON field, in a tag, or after `Action:`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from verbgym.wrappers.replies.commands import DECORATION, DOUBT, Choice, Commands, agreed, retracts
from verbgym.wrappers.replies.sentences import THOUGHT, unlabelled_choice

_LABEL = (
    r"(?:(?:my|the|final|next|chosen|selected|best|current)[ _-]?){0,3}"
    r"(?:action[ _]?input|action|act|command|cmd|move|answer|choice|decision|response|reply|output"
    r"|next[ _-]?step)"
    r"(?:[ _]?(?:#?\d+|\(?step \d+\)?|taken|chosen|to take))?"
)
_KEY = re.compile(_LABEL)
_HOLDERS = re.compile(
    rf"{_LABEL}|actions|commands|arguments|args|parameters|input|function|tool_calls?|result"
)
_FIRM = re.compile(r"act|command|cmd|move")
_OBJECT = re.compile(r"\{\s*\"")
_TAG = re.compile(
    rf"[<\[](?P<label>{_LABEL})(?: [^<>\]\n]{{0,80}})?[>\]](?P<value>[^<\[]*)(?:[<\[]/(?P=label)[>\]]|\Z)"
    r"|\\boxed\{(?:\\text\{)?(?P<boxed>[^{}]*)\}"
)
_FIELD = re.compile(rf"[{{,]\s*([\"']?)({_LABEL})\1 ?: ?([\"'])([^\n]*?)\3(?=\s*(?:[,}}]|\Z))")
_LINE = re.compile(
    rf"(?:^[ >#*_`\[-]*(?:\d+[.)] |step \d+[:.,] )?|(?<=[.!?;,|>]) ?)[*_`]*(?P<label>{_LABEL})[*_`]*"
    r"(?: ?(?:\]?:|=>|->|=|- |(?=\[)|\u2192)|\]|$)[*_ ]*",
    re.MULTILINE,
)
_LOOK_BACK = 300
_MOST_OBJECTS = 100


class _Labelled(NamedTuple):
    label: str
    value: str
    start: int = 0
    end: int = 0


def labelled_choice(text: str, commands: Commands) -> Choice | None:
    """Return what the reply's labels choose, or None if it has none. The rest can only take a choice back."""
    found, rest = _from_json(text)
    found += [*_from_tags(rest), *_from_fields(rest), *_from_lines(rest)]
    if not found:
        return None
    if any(_is_disowned(text, one) for one in found):
        return agreed([])
    best = min(map(_rank, found))
    choices = []
    for one in found:
        if _rank(one) == best:
            choice = commands.read(one.value, labelled=True) or unlabelled_choice(one.value, commands)
            if choice or _FIRM.search(one.label):  # a "response" may be no more than a remark
                is_empty = one.value.strip(DECORATION + ".") in ("", "none", "null") or DOUBT.search(
                    one.value
                )
                choices.append(choice or Choice(None, "no command" if is_empty else "unavailable"))
    return agreed(choices)


def _rank(one: _Labelled) -> int:
    """LangChain's `Action Input` outranks its `Action`, which names a tool. `Next action` may be a plan."""
    return 0 if "input" in one.label else 2 if "next" in one.label else 1


def _is_disowned(text: str, one: _Labelled) -> bool:
    """Say whether the words just before a label rule it out, or those just after it take it back."""
    lines = text[max(one.start - _LOOK_BACK, 0) : one.start].replace("```json", "").replace("```", "")
    *above, own = lines.split("\n")
    lead_in = re.split(r"[.!?;>}]", own)[-1]
    heading = next((line.rstrip(DECORATION) for line in reversed(above) if line.strip()), "")
    if not own.strip(DECORATION + "-") and (heading.endswith(":") or re.fullmatch(r"#.*|<\w+>", heading)):
        lead_in = re.split(r"[.!?;]|, (?:so|but) ", heading)[-1]
    is_field = text.startswith(",", one.start)
    tag = re.search(r"<(\w+)> ?$", own)
    is_doubted = DOUBT.search(tag[1] if tag else lead_in) or re.search(r"\b(?:could|might)\b", lead_in)
    is_thought = THOUGHT.match(own) and not own.rstrip(DECORATION).endswith((*".!?;,|",))
    return bool((is_doubted or is_thought) and not is_field) or retracts(text[one.end :].lstrip("`\n "))


def _from_json(text: str) -> tuple[list[_Labelled], str]:
    """Return the labelled fields, and the text with each object blanked, so its strings label nothing."""
    decoder, end = json.JSONDecoder(object_pairs_hook=tuple, strict=False), 0
    found: list[_Labelled] = []
    for start in [match.start() for match in _OBJECT.finditer(text)][:_MOST_OBJECTS]:
        if start >= end and text.count("{", 0, start) <= text.count("}", 0, start):
            with suppress(ValueError, RecursionError):
                pairs, end = decoder.raw_decode(text, start)
                found += [_Labelled(key, value, start, end) for key, value in _fields("", pairs)]
                text = text[:start] + "~" * (end - start) + text[end:]
    return found, text


def _fields(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, tuple):
        for name, inner in value:
            if _HOLDERS.fullmatch(name):
                yield from _fields(name, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(key, item)
    elif _KEY.fullmatch(key.removesuffix("s")):
        yield key, value.strip() if isinstance(value, str) else ""


def _from_tags(text: str) -> Iterator[_Labelled]:
    for tag in _TAG.finditer(text):
        value = (tag["value"] or tag["boxed"] or "").strip()
        yield _Labelled(tag["label"] or "action", value.replace("\n", "; "), *tag.span())


def _from_fields(text: str) -> Iterator[_Labelled]:
    """Read the outermost fields of what is nearly JSON: single quotes, bare keys, or no closing brace."""
    for field in _FIELD.finditer(text):
        if text.count("{", 0, field.start() + 1) - text.count("}", 0, field.start()) == 1:
            yield _Labelled(field[2], field[4], *field.span())


def _from_lines(text: str) -> Iterator[_Labelled]:
    for line in _LINE.finditer(text):
        before = text[: line.start("label")]
        own = before.rpartition("\n")[2]
        if before.count("{") > before.count("}") or own.count('"') % 2 or _TAG.match(text, len(before) - 1):
            continue
        value = re.match(r"(?:\s|```\w*\n)*([^\n]*)", text[line.end() :])
        end = line.end() + (value.end() if value else 0)
        phrase = re.sub(r"^(?:[-*]|\d+[.)]) ", "", value[1] if value else "")
        yield _Labelled(line["label"], phrase, len(before), end)
