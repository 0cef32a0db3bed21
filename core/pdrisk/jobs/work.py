"""Doing a run's work, with its progress and its end recorded in its folder."""

import json
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError, Stopped, unwritable
from pdrisk.evaluate.setting import Setting, setting_of
from pdrisk.intake.overlap import SeenRows
from pdrisk.progress import Event, Progress, Pulse, Stage, silent
from pdrisk.storage.formats import encode
from pdrisk.storage.job_folder import End, Job, JobFolder
from pdrisk.storage.model_file import check_exportable
from pdrisk.storage.run import Run, save_results
from pdrisk.support.arrays import Ints
from pdrisk.support.files import whole_folder
from pdrisk.training.presets import full_title, named_truly
from pdrisk.training.recipe import Recipe
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.splits import chosen_validation
from pdrisk.training.validation import check_trainable, validate, validate_externally

_CHECK_EVERY = 0.05  # seconds between looks at the stop flag
_WHERE: dict[Setting, str] = {
    "elsewhere": "elsewhere",
    "later": "on a later period",
    "newcomers": "on new patients",
    "own": "on its own patients",
}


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
                file.write(json.dumps(encode(event)).encode() + b"\n")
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
        end = End(outcome="failed", message=error.message)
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


def training_job(cohort: Cohort, recipe: Recipe) -> Job:
    """Raises now whatever would stop this recipe on this cohort."""
    check_trainable(cohort, recipe)
    recipe = named_truly(recipe)
    return Job.on(cohort, "train", full_title(recipe), recipe, chosen_validation(cohort, recipe))


def train_into(folder: JobFolder, jobs: int, watcher: Progress = silent) -> None:
    def work() -> None:
        cohort = folder.cohort()
        with recording(folder, watcher) as progress:
            validated = validate(cohort, folder.job().recipe, jobs, progress)
        save_results(folder, cohort, validated)

    run_to_end(folder, work)


def train_now(
    cohort: Cohort, recipe: Recipe, out: Path, jobs: int, watcher: Progress = silent
) -> Path:
    return _whole_run(
        training_job(cohort, recipe), cohort, out, lambda folder: train_into(folder, jobs, watcher)
    )


def validate_now(
    model: RiskModel,
    cohort: Cohort,
    recalibrate: bool,
    out: Path,
    learned_from: Sequence[Run] = (),
) -> Path:
    check_exportable(model, "a validation run would hold a copy of them")
    held_out_by = (
        _held_out_by(learned_from, cohort) if cohort.findings.noted("own_patients") else None
    )
    done = "recalibrated" if recalibrate else "validated"
    title = f"{model.recipe.title}, {done} {_WHERE[setting_of(cohort)]}"
    job = Job.on(
        cohort, "external", title, model.recipe, "recalibrated" if recalibrate else "external"
    ).but(learned_from=[str(run.folder.path.resolve()) for run in learned_from])

    def validate_into(folder: JobFolder) -> None:
        run_to_end(
            folder,
            lambda: save_results(
                folder, cohort, validate_externally(model, cohort, recalibrate, held_out_by)
            ),
        )

    return _whole_run(job, cohort, out, validate_into)


def _held_out_by(runs: Sequence[Run], cohort: Cohort) -> tuple[list[RiskModel], Ints]:
    """A later export of the same patients can still be judged, by the models that never saw them."""
    for run in runs:
        if run.job.kind == "train" and len(run.fold_youden) > 1 and run.job.upload != cohort.source:
            seen = SeenRows.of(run.cohort.patients.take(run.predictions.position), run.model.schema)
            if seen.among(cohort.patients, run.model.schema).all():
                models = [run.fold_model(fold) for fold in range(len(run.fold_youden))]
                return models, run.predictions.fold[seen.places(cohort.patients, run.model.schema)]
    raise InputError(
        f"The model learned from every patient in {cohort.name}, so that file cannot test it. Give a "
        "cohort of other patients. Its own run has its results on the patients that it held out."
    )


def _whole_run(job: Job, cohort: Cohort, out: Path, work: Callable[[JobFolder], None]) -> Path:
    """In this process."""
    with whole_folder(out) as draft:
        work(JobFolder.create(draft, job, cohort))
    return out
