"""`verbgym report`."""

from pathlib import Path

from verbgym.envs.errors import require_extra
from verbgym.envs.files import replacing


def command(folder: Path, /, out: Path | None = None) -> None:
    """Write the tables and learning curves of every finished run under a folder.

    Args:
        folder: It is searched for result.json files. No other file of a run is needed.
        out: The folder to write to. The default is FOLDER/report.
    """
    require_extra("agents", "matplotlib")
    from verbgym.benchmarks.report import formats
    from verbgym.benchmarks.report.compose import compose
    from verbgym.benchmarks.report.page import to_html

    document = compose(folder)
    texts = {
        "report.html": to_html(document),
        "report.md": formats.to_markdown(document),
        "tables.tex": formats.to_latex(document),
        "tables.csv": formats.tables_to_csv(document),
        "runs.csv": formats.to_csv(document.runs),
    }
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    files |= {picture.name: picture.png for chapter in document.chapters for picture in chapter.pictures}
    out = out or folder / "report"
    out.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        with replacing(out / name) as partial:
            partial.write_bytes(data)
    print(document.notes[0])
    print(f"The report is {out / 'report.html'}. Beside it are Markdown, CSV, LaTeX and the pictures.")
