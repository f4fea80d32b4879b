"""A copy of a run's metrics for TensorBoard."""

from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from verbgym.benchmarks.harness.history import History


class EventLog:
    """This TensorBoard log starts from the first row, so a resumed run keeps no stale events."""

    def __init__(self, folder: Path) -> None:
        for old in folder.glob("events.out.tfevents.*"):
            old.unlink()
        self._writer, self._rows_written = SummaryWriter(str(folder), flush_secs=5), 0

    def update(self, history: History) -> None:
        """Write the rows that are new since the last call."""
        for row in history.rows[self._rows_written :]:
            for name in row.keys() - {"step"}:
                self._writer.add_scalar(name, row[name], row["step"])
        self._rows_written = len(history.rows)

    def close(self) -> None:
        """Flush the log and close it."""
        self._writer.close()
