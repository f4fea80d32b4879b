"""A report before it has a format. Every string here is plain text, which each writer escapes."""

from dataclasses import dataclass, field

from verbgym.benchmarks.report.measures import Summary


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    summary: Summary | None = None

    @property
    def line(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[Cell]
    source: str = ""
    """The paper, if the figures are not ours."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[Row]
    note: str = ""

    def grid(self) -> list[list[tuple[Cell, bool]]]:
        """With the headings, and whether each cell is cited. Many columns become rows, to fit a page."""
        head = [(Cell(text), False) for text in ["", *self.columns]]
        body = [[(cell, bool(row.source)) for cell in [Cell(row.label), *row.cells]] for row in self.rows]
        turn = len(self.columns) > max(5, len(self.rows))
        return [list(line) for line in zip(head, *body, strict=True)] if turn else [head, *body]


@dataclass(frozen=True)
class Picture:
    name: str
    """Of its file."""
    caption: str
    png: bytes


@dataclass(frozen=True)
class Chapter:
    title: str
    notes: list[str]
    tables: list[Table]
    pictures: list[Picture] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    notes: list[str]
    chapters: list[Chapter]
    runs: list[list[str | float]]
    """A heading, then a line for each run."""
