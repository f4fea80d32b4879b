"""A document as HTML, Markdown, LaTeX and CSV."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import astuple, fields
from pathlib import Path

import jinja2

from verbgym.benchmarks.report.document import Document
from verbgym.benchmarks.report.measures import Summary

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "“": "``",
    "”": "''",
    "[": "{[}",  # after the end of a row, `[` and `*` are its arguments
    "*": "{*}",
}


def make_files(document: Document) -> dict[str, bytes]:
    """Return every file of the report by its name. Each template escapes all the text that it is given."""
    texts = {"tables.csv": _tables_to_csv(document), "runs.csv": _to_csv(document.runs)}
    for name, escape in {"report.html": None, "report.md": _markdown, "tables.tex": _latex}.items():
        source = Path(__file__).with_name(f"{name}.jinja").read_text("utf-8")
        template = jinja2.Template(
            source, autoescape=not escape, finalize=escape, trim_blocks=True, keep_trailing_newline=True
        )
        texts[name] = template.render(vars(document), base64=b64encode)
    pictures = {picture.name: picture.png for chapter in document.chapters for picture in chapter.pictures}
    return {name: text.encode(errors="replace") for name, text in texts.items()} | pictures


def _tables_to_csv(document: Document) -> str:
    """A line for each cell, with its numbers unrounded."""
    numbers = [field.name for field in fields(Summary)]
    lines = [
        [
            *(chapter.title, table.title, row.label, column),
            *(astuple(cell.summary) if cell.summary else [None] * len(numbers)),
            *(cell.line, row.source),
        ]
        for chapter in document.chapters
        for table in chapter.tables
        for row in table.rows
        for column, cell in zip(table.columns, row.cells, strict=True)
    ]
    return _to_csv([["section", "table", "agent", "level", *numbers, "text", "source"], *lines])


def _to_csv(lines: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_not_a_formula, line) for line in lines)
    return text.getvalue()


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def _not_a_formula(value: object) -> object:
    """A spreadsheet also starts a cell after a `;`, where that is the local separator."""
    return re.sub(r"(^|;\s*)(?=[=+\-@])", r"\1'", _one_line(value)) if isinstance(value, str) else value


def _markdown(text: str) -> str:
    markup = r"[\\`*_\[\]<>|&~$#@{}]|^[-+=]|:(?=//)|(?<=www)\."
    escaped = re.sub(markup, lambda found: f"\\{found[0]}", _one_line(text))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)


def _latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX)).replace("--", "-{}-")
