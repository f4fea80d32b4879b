"""A document as one HTML page, which needs no other file and runs no script."""

from base64 import b64encode
from html import escape

from verbgym.benchmarks.report.document import Cell, Chapter, Document, Picture, Table

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>verbgym results</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff; }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 3rem; padding-bottom: .3rem; border-bottom: 2px solid; }
h3 { margin: 2rem 0 .5rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .9rem; border-bottom: 1px solid #d8dee4; text-align: right; }
td { white-space: nowrap; }
th:first-child { text-align: left; }
thead th { border-bottom-color: #1c2128; }
tbody th { font-weight: normal; }
small { display: block; font-size: 75%; }
small, .note, .absent, figcaption { color: #59636e; }
.note, figcaption { font-size: 87%; }
.cited { background: #f3f5f8; font-style: italic; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; }
details { margin: 3rem 0; font-size: 87%; }
</style>
<h1>Results</h1>"""


def to_html(document: Document) -> str:
    links = "".join(
        f'<li><a href="#section-{number}">{escape(chapter.title)}</a></li>'
        for number, chapter in enumerate(document.chapters)
    )
    runs = _grid([[(Cell(str(value)), False) for value in line] for line in document.runs])
    return "\n".join(
        [
            _HEAD,
            *map(_paragraph, document.notes),
            f"<nav><ul>{links}</ul></nav>",
            *(_chapter(number, chapter) for number, chapter in enumerate(document.chapters)),
            f"<details><summary>Every run</summary>{runs}</details>",
            "</html>\n",
        ]
    )


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _chapter(number: int, chapter: Chapter) -> str:
    heading = f'<h2 id="section-{number}">{escape(chapter.title)}</h2>'
    parts = [*map(_paragraph, chapter.notes), *map(_picture, chapter.pictures), *map(_table, chapter.tables)]
    return "\n".join([heading, *parts])


def _picture(picture: Picture) -> str:
    image = f'<img alt="Learning curves" src="data:image/png;base64,{b64encode(picture.png).decode()}">'
    return f"<figure>{image}<figcaption>{escape(picture.caption)}</figcaption></figure>"


def _table(table: Table) -> str:
    note = f'<p class="note">{escape(table.note)}</p>' if table.note else ""
    return f"<h3>{escape(table.title)}</h3>{_grid(table.grid())}{note}"


def _grid(grid: list[list[tuple[Cell, bool]]]) -> str:
    head, *body = (
        "".join(_cell("td" if down and across else "th", *item) for across, item in enumerate(line))
        for down, line in enumerate(grid)
    )
    rows = "\n".join(f"<tr>{line}</tr>" for line in body)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>'


def _cell(tag: str, cell: Cell, cited: bool) -> str:
    kind = ' class="cited"' if cited else ' class="absent"' if tag == "td" and not cell.summary else ""
    detail = f"<small>{escape(cell.detail)}</small>" if cell.detail else ""
    return f"<{tag}{kind}>{escape(cell.text)}{detail}</{tag}>"
