"""Progress written to a job's folder as it happens, and a marker of how the job ended."""

import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pdrisk.errors import InputError, unwritable
from pdrisk.progress import (
    Event,
    Progress,
    Pulse,
    Stage,
    Stopped,
)
from pdrisk.runs.job import End, JobFolder

_CHECK_EVERY = 0.05  # seconds between looks at the stop flag


@contextmanager
def recording(folder: JobFolder, watcher: Progress) -> Iterator[Progress]:
    """Of the fits that are only for validation, stages alone are kept."""
    path, turn, checked = folder.path / "progress.jsonl", threading.Lock(), 0.0

    def record(event: Event) -> None:
        nonlocal checked
        with turn:
            if file.closed:
                raise Stopped  # another thread has failed
            if time.monotonic() - checked > _CHECK_EVERY:
                if folder.should_stop():
                    raise Stopped
                checked = time.monotonic()
            if isinstance(event, Stage) or (event.fit == 0 and not isinstance(event, Pulse)):
                file.write(event.model_dump_json().encode() + b"\n")
            watcher(event)

    try:
        path.touch(mode=0o600)
        with path.open("ab", buffering=0) as file:
            yield record
    except OSError as error:
        raise unwritable(path, error) from error


def run_to_end(folder: JobFolder, work: Callable[[], None]) -> None:
    """Do the work, and leave a marker that says how it ended. Errors are raised again."""
    started, end = time.monotonic(), End(outcome="stopped")
    try:
        with suppress(Stopped):
            work()
            end = End(outcome="finished")
    except InputError as error:
        end = End(outcome="failed", message=str(error))
        raise
    except Exception as error:
        # An exception's own message may quote a cell, so only its type and place are kept.
        place = traceback.extract_tb(error.__traceback__)[-1].name
        cause = (
            "The computer ran out of memory"
            if isinstance(error, MemoryError)
            else "An unexpected error ended the run"
        )
        end = End(
            outcome="failed",
            message=f"{cause} ({type(error).__name__} in {place}). Try a smaller effort or another model.",
        )
        raise
    finally:
        folder.mark_end(end.but(seconds=time.monotonic() - started))
