"""`verbgym report`."""

from pathlib import Path

from verbgym.benchmarks.harness.display import say
from verbgym.envs.errors import require_extra
from verbgym.envs.files import replacing


def command(folder: Path, /, out: Path | None = None) -> None:
    """Write the tables and learning curves of every finished run under a folder.

    Args:
        folder: It is searched for result.json files. No other file of a run is needed.
        out: The folder to write to. The default is FOLDER/report.
    """
    require_extra("agents", "matplotlib", "jinja2")
    from verbgym.benchmarks.report.compose import compose
    from verbgym.benchmarks.report.formats import make_files

    document = compose(folder)
    files = make_files(document)
    out = out or folder / "report"
    out.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        with replacing(out / name) as partial:
            partial.write_bytes(data)
    print(document.notes[0])
    say(f"The report is {out / 'report.html'}. Beside it are Markdown, CSV, LaTeX and the pictures.")
