import csv
import html
import io
import re

import pytest
from markdown_it import MarkdownIt

from verbgym.benchmarks.main import main

NAME = r"=1+1 <img src=x onerror=alert(1)> | *a* [b](c) `d` $\frac{e$ _f_ & 100% #g ~h^"


@pytest.fixture
def report(write_run, tmp_path):
    write_run(name="=SUM(A1) <b>", fields={"agent": NAME + "\r\nend"})
    unfinished = write_run()
    unfinished.rename(unfinished.with_name("config.json"))
    main(["report", str(tmp_path)])
    return lambda name: (tmp_path / "report" / name).read_text("utf-8")


def test_names_stay_text_in_every_format(report, tmp_path):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(report("report.md"))
    assert f"{NAME} end" in [html.unescape(cell) for cell in re.findall(r"<td>([^<]*)</td>", markdown)]
    pictures = re.findall(r'<img src="([^"]+)"', markdown)
    assert len(pictures) == 2
    assert all((tmp_path / "report" / name).read_bytes().startswith(b"\x89PNG") for name in pictures)
    assert "Unfinished or failed runs, left out: 1." in markdown

    page = report("report.html")
    assert html.escape(NAME) in page
    assert html.escape("=SUM(A1) <b>") in page
    assert all(link.startswith(('"data:', '"#')) for link in re.findall(r"<[^<>]* (?:src|href)=(\S+)", page))

    assert next(csv.DictReader(io.StringIO(report("tables.csv"))))["agent"] == f"'{NAME} end"
    assert next(csv.DictReader(io.StringIO(report("runs.csv"))))["run"] == "'=SUM(A1) <b>"

    assert r"\$\textbackslash{}frac\{e\$ \_f\_ \& 100\% \#g \textasciitilde{}h" in report("tables.tex")


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="has no finished run"):
        main(["report", str(tmp_path)])
    assert not list(tmp_path.iterdir())
