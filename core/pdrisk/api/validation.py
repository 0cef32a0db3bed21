"""Judging a finished model on other patients, or on a later period."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pdrisk.api.inputs import (
    Data,
    Model,
    Place,
    _export,
    _run_of,
    _run_path,
    load_model,
)
from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.evaluate.monitoring import Monitoring, monitor
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.evaluate.setting import Setting, setting_of
from pdrisk.intake.matching import match_cohort
from pdrisk.intake.overlap import SeenRows
from pdrisk.jobs.work import marking_end
from pdrisk.record.export import Export, with_answers
from pdrisk.storage.job_folder import Job, JobFolder
from pdrisk.storage.model_file import check_exportable
from pdrisk.storage.run import Run, save_results
from pdrisk.storage.workspace import Workspace
from pdrisk.support.arrays import Ints
from pdrisk.support.files import whole_folder
from pdrisk.support.time_units import as_date
from pdrisk.training.membership import has_marks
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.validation import predict_rows, validate_externally
from pdrisk.wording.together import model_title

_WHERE: dict[Setting, str] = {
    "elsewhere": "elsewhere",
    "later": "on a later period",
    "newcomers": "on new patients",
    "own": "on its own patients",
    "unsure": "on rows that it may have learned from",
}
_MOSTLY_MISSING = 0.9  # a variable with this share missing says too little to identify a cohort


def read_validation_cohort(model: Model, file: Data | Export, **answers: Any) -> Cohort:
    """Another cohort in the model's terms, without the patients whom the model learned from.

    Its roles are the model's own unless `answers` give others.
    """
    loaded = load_model(model)
    schema, seen = loaded.schema, _seen_rows(model, loaded)
    export, answers = _export(file, **answers)
    spec = with_answers(export, schema.spec, answers)
    return match_cohort(export, schema, spec, SeenRows.joined(seen) if seen else None)


def cohort_to_retrain(model: Model, file: Data | Export, **answers: Any) -> Cohort:
    """A later export with the model's own question and variables, and all of its patients."""
    schema = load_model(model).schema
    export, answers = _export(file, **answers)
    return match_cohort(export, schema, with_answers(export, schema.spec, answers))


def validate(
    model: Model,
    file: Data | Cohort,
    out: Place | None = None,
    *,
    recalibrate: bool = False,
    **answers: Any,
) -> Run:
    """On another cohort: a file, or what `read_validation_cohort` made of one."""
    cohort = file if isinstance(file, Cohort) else read_validation_cohort(model, file, **answers)
    loaded = load_model(model)
    runs = _training_runs(model, loaded)
    check_exportable(loaded, "a validation run would hold a copy of them")
    held_out_by = _held_out_by(runs, cohort) if cohort.findings.noted("own_patients") else None
    if not (held_out_by or cohort.spec.after) and has_marks(cohort, loaded.every_mark):
        raise InputError(
            f"The model learned from patients in {cohort.name}, and its file cannot say which, so "
            "that file cannot test it. Give a cohort of other patients, or only a later period."
        )
    done = "recalibrated" if recalibrate else "validated"
    title = f"{model_title(loaded)}, {done} {_WHERE[setting_of(cohort)]}"
    job = Job.on(cohort, "external", title, loaded.recipe, done if recalibrate else "external")
    job = job.but(learned_from=[str(run.folder.path.resolve()) for run in runs])
    with whole_folder(path := _run_path(cohort, out)) as draft:
        folder = JobFolder.create(draft, job, cohort)
        with marking_end(folder):
            validated = validate_externally(loaded, cohort, recalibrate, held_out_by)
            save_results(folder, cohort, validated)
    return Run(path)


def check_model(model: Model, file: Data | Export, **answers: Any) -> tuple[Cohort, Monitoring]:
    """Is it still right, on the predictions made since its data end? Nothing is stored.

    It is judged at its main horizon, or at the `horizon` among the answers.
    """
    loaded = load_model(model)
    if answers.get("after") is None:
        if loaded.schema.until is None:
            raise InputError("This model does not know when its data end. Give that date.", "after")
        answers["after"] = as_date(loaded.schema.until)
    cohort = read_validation_cohort(model, file, **answers)
    risks = predict_rows(cohort, [loaded], [np.arange(len(cohort))]).of(1)
    return cohort, monitor(cohort, risks, headline_metrics(risks), loaded.schema.events)


def _seen_rows(model: Model, loaded: RiskModel) -> list[SeenRows]:
    cohorts = (run.learned_from() for run in _training_runs(model, loaded))
    return [SeenRows.of(cohort.patients, loaded.schema) for cohort in cohorts if cohort]


def _training_runs(model: Model, loaded: RiskModel) -> list[Run]:
    """The runs that hold patients whom this model learned from. A model file itself holds none."""
    own = _run_of(model)
    named = [] if own is None else [own.folder.path, *map(Path, own.job.learned_from)]
    stored = [folder.path for folder in Workspace.default().runs()]
    found = []
    for path in dict.fromkeys(path.resolve() for path in [*named, *stored]):
        with suppress(InputError):
            run = Run(path)
            if run.job.recipe != loaded.recipe or run.job.validation == "external":
                continue
            recalibrated_otherwise = run.job.kind == "external" and (
                run.model.schema.recalibrations > loaded.schema.recalibrations
                or not np.array_equal(run.model.calibrator.slope, loaded.calibrator.slope)
            )
            same_rows = _training_rows(run.model) == _training_rows(loaded)
            if same_rows and (path in named or not recalibrated_otherwise):
                found.append(run)
    return found


def _training_rows(model: RiskModel) -> object:
    """Equal for models that learned from the same rows, whatever was done to either since."""
    summaries = [one for one in model.schema.summaries if one.missing < _MOSTLY_MISSING]
    return model.schema.rows, [(one.mean, one.shares) for one in summaries]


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
