"""A document as Markdown, LaTeX and CSV."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import astuple, fields

from verbgym.benchmarks.report.document import Cell, Document, Table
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


def to_markdown(document: Document) -> str:
    blocks = ["# Results", *map(_markdown, document.notes)]
    for chapter in document.chapters:
        blocks += [f"## {_markdown(chapter.title)}", *map(_markdown, chapter.notes)]
        for table in chapter.tables:
            blocks += [f"### {_markdown(table.title)}", _markdown_table(table), _markdown(table.note)]
        blocks += ["### Learning curves"] if chapter.pictures else []
        for picture in chapter.pictures:
            blocks += [f"![Learning curves]({picture.name})", _markdown(picture.caption)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_latex(document: Document) -> str:
    blocks = [r"% Needs \usepackage{booktabs,graphicx}."]
    for chapter in document.chapters:
        for table in chapter.tables:
            note = " ".join([table.note, *chapter.notes, document.notes[-1]])
            blocks.append(_latex_table(table, f"{table.title}: {chapter.title}.", note))
        blocks.append(r"\clearpage")  # LaTeX holds back only so many floats
    return "\n\n".join(blocks) + "\n"


def tables_to_csv(document: Document) -> str:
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
    return to_csv([["section", "table", "agent", "level", *numbers, "text", "source"], *lines])


def to_csv(lines: Iterable[Iterable[object]]) -> str:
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


def _markdown_table(table: Table) -> str:
    head, *body = ([_markdown(cell.line) for cell, _ in line] for line in table.grid())
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *body])


def _latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX)).replace("--", "-{}-")


def _latex_cell(cell: Cell) -> str:
    if not cell.detail:
        return _latex(cell.text)
    return rf"\shortstack{{{_latex(cell.text)} \\ \scriptsize {_latex(cell.detail)}}}"


def _latex_table(table: Table, caption: str, note: str) -> str:
    grid = table.grid()
    head, *body = (" & ".join(_latex_cell(cell) for cell, _ in line) + r" \\" for line in grid)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{_latex(caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * (len(grid[0]) - 1)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_latex(note)}}}",
            r"\end{table}",
        ]
    )
