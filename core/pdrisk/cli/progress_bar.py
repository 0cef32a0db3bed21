"""The terminal's progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pdrisk.progress import Event, Progress


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """On standard error, so that piped output stays clean."""
    from rich import console, progress

    from pdrisk.runs.history import History

    history = History()
    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task("Starting", total=1)

        def show(event: "Event") -> None:
            history.add(event)
            if event.kind == "stage":
                best = (
                    f", best loss {history.generations[-1].best_loss:.4f}"
                    if history.generations
                    else ""
                )
                bar.update(task, completed=history.share, description=history.doing + best)

        yield show
