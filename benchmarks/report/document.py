"""A report before it has a format. Every string here is plain text, which each writer escapes."""

from dataclasses import dataclass

from verbgym.benchmarks.report.measures import Summary


@dataclass(frozen=True)
class Cell:
    """A cell is a figure as text, with its interval and seeds as `detail`."""

    text: str
    detail: str = ""
    summary: Summary | None = None

    @property
    def line(self) -> str:
        """Return the text and the detail in one line."""
        return f"{self.text} ({self.detail})" if self.detail else self.text


@dataclass(frozen=True)
class Row:
    """A row holds one agent's cells. `source` is the paper, if the figures are not ours."""

    label: str
    cells: list[Cell]
    source: str = ""


@dataclass(frozen=True)
class Table:
    """A table shows one measure for the rows of a section."""

    title: str
    columns: list[str]
    rows: list[Row]
    note: str = ""

    def grid(self) -> list[list[tuple[Cell, bool]]]:
        """Return the cells with their headings, and whether each is cited. Many columns become rows."""
        head = [(Cell(text), False) for text in ["", *self.columns]]
        body = [[(cell, bool(row.source)) for cell in [Cell(row.label), *row.cells]] for row in self.rows]
        turn = len(self.columns) > max(5, len(self.rows))
        return [list(line) for line in zip(head, *body, strict=True)] if turn else [head, *body]


@dataclass(frozen=True)
class Picture:
    """A picture is a PNG file, with its name."""

    name: str
    caption: str
    png: bytes


@dataclass(frozen=True)
class Chapter:
    """A chapter is all that is shown of one section."""

    title: str
    notes: list[str]
    tables: list[Table]
    pictures: list[Picture]


@dataclass(frozen=True)
class Document:
    """This is the whole report. `runs` has a heading, and then a line for each run."""

    notes: list[str]
    chapters: list[Chapter]
    runs: list[list[str | float]]
