"""Doing a run's work, with its progress and its end recorded in its folder."""

import json
import threading
import time
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError, Stopped, unwritable
from pdrisk.progress import Event, Progress, Pulse, Stage, silent
from pdrisk.storage.formats import encode
from pdrisk.storage.job_folder import End, Job, JobFolder
from pdrisk.storage.run import save_results
from pdrisk.support.phrases import counted
from pdrisk.training.presets import full_title, named_truly
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import chosen_validation
from pdrisk.training.validation import check_trainable, validate

_CHECK_EVERY = 0.05  # seconds between looks at the stop flag


@contextmanager
def recording(folder: JobFolder, watcher: Progress) -> Iterator[Progress]:
    """Of the fits that are only for validation, stages alone are kept."""
    path, lock, checked = folder.path / "progress.jsonl", threading.Lock(), 0.0

    def record(event: Event) -> None:
        nonlocal checked
        with lock:
            if file.closed:
                raise Stopped  # another thread has failed
            if time.monotonic() - checked > _CHECK_EVERY:
                if folder.should_stop():
                    raise Stopped
                checked = time.monotonic()
            if isinstance(event, Stage) or (event.fit == 0 and not isinstance(event, Pulse)):
                file.write(json.dumps(encode(event)).encode() + b"\n")
            watcher(event)

    try:
        path.touch(mode=0o600)
        with path.open("ab", buffering=0) as file:
            yield record
    except OSError as error:
        raise unwritable(path, error) from error


@contextmanager
def marking_end(folder: JobFolder) -> Iterator[None]:
    """Leaves a marker that says how the work ended. Errors are raised again."""
    started, end = time.monotonic(), End(outcome="stopped")
    try:
        with suppress(Stopped):
            yield
            end = End(outcome="finished")
    except InputError as error:
        end = End(outcome="failed", message=error.message)
        raise
    except Exception as error:
        # An exception's own message may quote a cell, so only its type and place are kept.
        place = traceback.extract_tb(error.__traceback__)[-1].name
        cause = "An unexpected error ended the run"
        if isinstance(error, MemoryError):
            cause = "The computer ran out of memory"
        advice = "Try a smaller effort or another model."
        end = End(
            outcome="failed", message=f"{cause} ({type(error).__name__} in {place}). {advice}"
        )
        raise
    finally:
        folder.mark_end(end.but(seconds=time.monotonic() - started))


def training_job(cohort: Cohort, recipe: Recipe, borrowed: Collection[str] = ()) -> Job:
    """Raises now whatever would stop this recipe on this cohort."""
    check_trainable(cohort, recipe)
    recipe = named_truly(recipe)
    title = full_title(recipe) + f", with {counted(len(borrowed), 'other model')}" * bool(borrowed)
    job = Job.on(cohort, "train", title, recipe, chosen_validation(cohort, recipe))
    return job.but(borrowed=tuple(borrowed))


def train_into(folder: JobFolder, jobs: int, watcher: Progress = silent) -> None:
    with marking_end(folder):
        cohort = folder.cohort()
        with recording(folder, watcher) as progress:
            validated = validate(
                cohort, folder.job().recipe, jobs, progress, folder.others(), folder.lead()
            )
        save_results(folder, cohort, validated)
