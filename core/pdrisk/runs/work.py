"""Doing a run's work, in the worker or in this process."""

from collections.abc import Callable
from pathlib import Path

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.files import whole_folder
from pdrisk.progress import Progress, silent
from pdrisk.runs.job import Job, JobFolder
from pdrisk.runs.recording import recording, run_to_end
from pdrisk.runs.results import save_results
from pdrisk.runs.store import new_run_path
from pdrisk.study.external import validate_externally
from pdrisk.study.presets import PRESETS
from pdrisk.study.recipe import Recipe
from pdrisk.study.risk_model import RiskModel
from pdrisk.study.splits import chosen_validation
from pdrisk.study.validation import check_trainable, validate


def training_job(cohort: Cohort, recipe: Recipe) -> Job:
    """Raises now whatever would stop this recipe on this cohort."""
    check_trainable(cohort, recipe)
    preset = PRESETS.get(recipe.preset or "")
    title = f"{preset.title} ({recipe.title})" if preset else recipe.title
    return Job.on(cohort, "train", title, recipe, chosen_validation(cohort, recipe))


def train_into(folder: JobFolder, jobs: int, watcher: Progress = silent) -> None:
    def work() -> None:
        cohort = folder.cohort()
        with recording(folder, watcher) as progress:
            validated = validate(cohort, folder.job().recipe, jobs, progress)
        save_results(folder, cohort, validated)

    run_to_end(folder, work)


def train_now(
    cohort: Cohort, recipe: Recipe, out: Path | None, jobs: int, watcher: Progress = silent
) -> Path:
    return _whole_run(
        training_job(cohort, recipe), cohort, out, lambda folder: train_into(folder, jobs, watcher)
    )


def validate_now(model: RiskModel, cohort: Cohort, recalibrate: bool, out: Path | None) -> Path:
    if not model.recipe.family.exportable:
        raise InputError(
            f"This model ({model.recipe.family.title.lower()}) is made of its patients' rows, and "
            "a validation run would hold a copy of them. Train another kind of model to validate."
        )
    title = f"{model.recipe.title}, {'recalibrated' if recalibrate else 'validated'} elsewhere"
    job = Job.on(
        cohort, "external", title, model.recipe, "recalibrated" if recalibrate else "external"
    )

    def validate_into(folder: JobFolder) -> None:
        run_to_end(
            folder,
            lambda: save_results(folder, cohort, validate_externally(model, cohort, recalibrate)),
        )

    return _whole_run(job, cohort, out, validate_into)


def _whole_run(
    job: Job, cohort: Cohort, out: Path | None, work: Callable[[JobFolder], None]
) -> Path:
    """In this process. Without `out`, it goes among the dashboard's runs."""
    path = out or new_run_path(cohort.source)
    with whole_folder(path) as draft:
        work(JobFolder.create(draft, job, cohort))
    return path
