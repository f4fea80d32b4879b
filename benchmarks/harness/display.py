"""What the terminal shows of a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from verbgym.agents.runs.result import Score
from verbgym.benchmarks.harness.history import History
from verbgym.envs.files import printable

_LINES = 20


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, History], None]]:
    """Show a live bar on standard error or, where that is not a terminal, a line now and then."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[status]}", markup=False),
        TimeElapsedColumn(),
        TextColumn("left"),
        TimeRemainingColumn(compact=True),
    )
    with Progress(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal) as bar:
        task, lines = bar.add_task(printable(title), total=1, status="starting"), 0

        def watch(progress: float, history: History) -> None:
            nonlocal lines
            scores = {split: history.latest(f"{split}_points") for split in ("train", "valid")}
            shown = [f"{split} {points:.2f}" for split, points in scores.items() if points is not None]
            status = "  ".join([f"{history.steps:,} steps", *shown])
            bar.update(task, completed=progress, status=status)
            if not console.is_terminal and (now := int(progress * _LINES)) > lines:
                console.print(f"{progress:4.0%}  {status}  {history.seconds * (1 / progress - 1):.0f} s left")
                lines = now

        yield watch


def describe_score(score: Score) -> str:
    """Put a score in one line."""
    most = "" if score.max_points is None else f" of {score.max_points:.3g}"
    won = f"{score.success_rate:.0%} of {score.episodes} episodes won"
    return f"{score.split:6} {score.points:.2f}{most} points, {won}"


def say(text: str, file: TextIO | None = None) -> None:
    """Print a line that may hold a user's text."""
    print(printable(text), file=file)
