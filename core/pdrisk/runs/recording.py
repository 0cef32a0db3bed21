"""Progress written to a job's folder as it happens, and read back for the live curves."""

import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from pdrisk.errors import InputError, unwritable
from pdrisk.progress import (
    Epoch,
    Event,
    Generation,
    Progress,
    Pulse,
    Reconstruction,
    Round,
    Stage,
    Stopped,
)
from pdrisk.runs.job import End, JobFolder

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)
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


@dataclass
class History:
    """A job's progress so far. `update` reads only what is new."""

    generations: list[Generation] = field(default_factory=list)
    epochs: list[Epoch] = field(default_factory=list)  # of the latest training
    previous_epochs: list[Epoch] = field(default_factory=list)  # of the one before, which is whole
    rounds: list[Round] = field(default_factory=list)
    reconstructions: list[Reconstruction] = field(default_factory=list)
    stages: dict[int, Stage] = field(default_factory=dict)  # the latest of each fit
    _bytes_read: int = 0

    def update(self, folder: JobFolder) -> "History":
        with suppress(OSError), (folder.path / "progress.jsonl").open("rb") as file:
            file.seek(self._bytes_read)
            for line in file.read().split(b"\n")[:-1]:  # the last may be half written
                self._bytes_read += len(line) + 1
                with suppress(ValidationError):
                    self.add(_EVENT.validate_json(line))
        return self

    def add(self, event: Event) -> None:
        match event:
            case Stage():
                self.stages[event.fit] = event
            case _ if event.fit:
                pass
            case Generation():
                self.generations.append(event)
            case Epoch(epoch=1):
                self.previous_epochs, self.epochs = self.epochs, [event]
            case Epoch():
                self.epochs.append(event)
            case Round():
                self.rounds = [*self.rounds[: event.round - 1], event]
            case Reconstruction(layer=1, epoch=1):
                self.reconstructions = [event]
            case Reconstruction():
                self.reconstructions.append(event)

    @property
    def share(self) -> float:
        """Of the whole job."""
        return sum(stage.share for stage in self.stages.values()) / max(len(self.stages), 1)

    @property
    def doing(self) -> str:
        if not self.stages:
            return "Starting"
        kept, done = self.stages[0], sum(stage.share == 1 for stage in self.stages.values())
        if kept.name != "Done":
            return kept.name
        return (
            f"Testing on held-out patients ({done} of {len(self.stages)} models ready)"
            if done < len(self.stages)
            else "Finishing"
        )
