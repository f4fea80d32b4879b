"""What the terminal shows of a sweep, and the record of each failure."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column

from verbgym.benchmarks.harness.display import describe_score
from verbgym.benchmarks.sweep.jobs import ERROR_FILE, Ending, Event, Job
from verbgym.envs.files import printable


class SweepDisplay:
    """This shows a line for each run that ends and, on a terminal, a bar for the sweep and each busy run."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.failures: list[Ending] = []
        self._jobs, self._ended = {job.name: job for job in jobs}, 0
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        name = TextColumn("{task.description}", markup=False, table_column=Column(overflow="ellipsis"))
        columns = name, BarColumn(bar_width=12), TaskProgressColumn(), TimeElapsedColumn()
        hidden = not self._console.is_terminal
        self.bars = Progress(
            *columns, console=self._console, refresh_per_second=2, transient=True, disable=hidden
        )
        self._whole = self.bars.add_task(f"{len(jobs)} runs", total=len(jobs))
        self._running: dict[str, TaskID] = {}

    def tell(self, event: Event) -> None:
        """Show an event."""
        if isinstance(event, Ending):
            self._end(event)
            return
        if event.name not in self._running:
            self._running[event.name] = self.bars.add_task(event.name, total=1)
            if not self._console.is_terminal:
                self._console.print(f"started {event.name}")
        self.bars.update(self._running[event.name], completed=event.share)

    def _end(self, ending: Ending) -> None:
        if ending.name in self._running:
            self.bars.remove_task(self._running.pop(ending.name))
        self._ended += 1
        self.bars.advance(self._whole)
        folder = self._jobs[ending.name].folder
        if folder.finished:  # even if its worker died just after
            (folder.path / ERROR_FILE).unlink(missing_ok=True)
            scores = folder.read_result().scores
            outcome = describe_score(scores.get("test", scores["train"]))
        else:
            self.failures.append(ending)
            folder.path.mkdir(parents=True, exist_ok=True)
            (folder.path / ERROR_FILE).write_text(ending.details or f"{ending.failure}\n", "utf-8")
            outcome = f"FAILED: {ending.failure}"
        self._console.print(printable(f"[{self._ended}/{len(self._jobs)}] {ending.name}  {outcome}"))
