"""Short forms of titles and labels, for the pictures' file names and legends."""

import re
import textwrap
from collections.abc import Sequence
from itertools import chain, count

from verbgym.benchmarks.report.labels import Variant, sort_into
from verbgym.benchmarks.report.sections import Section

_LONGEST_PART = 40  # of a file name
_LONGEST_SETTINGS = 24  # in a legend
_NOT_FOR_A_NAME = re.compile(r" #[0-9a-f]{8}\b|[\w.]+:(?=\w)")  # a file's mark, and a class's module


def file_stems(sections: Sequence[Section]) -> list[str]:
    """Name each section by the words of its title. Later sections with the same words get a number."""
    stems: list[str] = []
    for section in sections:
        parts = [section.name, section.preset, " ".join(section.options), section.budget or ""]
        stem = "-".join(filter(None, map(_words, parts)))
        numbered = (f"{stem}-{number}" for number in count(2))
        stems.append(next(name for name in chain([stem], numbered) if name not in stems))
    return stems


def _words(text: str) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=\d),(?=\d)", "", _NOT_FOR_A_NAME.sub("", text)).lower())
    return "".join(textwrap.wrap(" ".join(words), _LONGEST_PART)[:1]).replace(" ", "-")


def legend(variants: Sequence[Variant]) -> tuple[list[str], str]:
    """Return a short name for each line, and a sentence with the full labels of those that say less."""
    names, cut = {}, []
    for agent, own in sort_into(variants, lambda variant: variant.agent).items():
        for variant, text in zip(own, _short_settings(own), strict=True):
            names[variant.label] = name = f"{agent} ({text})" if text else agent
            if text != _plain(variant.settings):
                cut.append(f"{name} is {variant.label}")
    return [names[variant.label] for variant in variants], f"In the legend, {'; '.join(cut)}." * bool(cut)


def _short_settings(rows: list[Variant]) -> list[str]:
    """The fullest form that is short and tells one agent's rows apart."""
    shared = set.intersection(*(set(row.settings) for row in rows))
    differing = [_plain([one for one in row.settings if one not in shared]) for row in rows]
    values = [_plain([one.partition("=")[2] for one in row.settings if one not in shared]) for row in rows]
    starts = [
        text if len(text) <= _LONGEST_SETTINGS else f"{text[: _LONGEST_SETTINGS - 1]}…" for text in values
    ]
    for texts in [[_plain(row.settings) for row in rows], differing, starts]:
        if len(set(texts)) == len(rows) and max(map(len, texts)) <= _LONGEST_SETTINGS:
            return texts
    return [str(number) for number in range(1, len(rows) + 1)]


def _plain(settings: Sequence[str]) -> str:
    return ", ".join(settings).replace('"', "")
