"""Doing a run's work, and writing its results into its folder."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
from safetensors import numpy as safetensors

from pdrisk.arrays import Arrays
from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.evaluate.predictions import Predictions
from pdrisk.evaluate.summary import summarise
from pdrisk.explain.tables import class_columns
from pdrisk.files import make_folder, write_whole
from pdrisk.plain_text import csv_bytes
from pdrisk.progress import Progress, silent
from pdrisk.runs.job import Job, JobFolder
from pdrisk.runs.model_file import save_model
from pdrisk.runs.recording import recording, run_to_end
from pdrisk.study.external import validate_externally
from pdrisk.study.presets import PRESETS
from pdrisk.study.recipe import Recipe
from pdrisk.study.risk_model import RiskModel
from pdrisk.study.splits import chosen_validation
from pdrisk.study.validation import Validated, check_trainable, validate


def training_job(cohort: Cohort, recipe: Recipe, upload: str = "") -> Job:
    """Raises now whatever would stop this recipe on this cohort."""
    check_trainable(cohort, recipe)
    preset = PRESETS.get(recipe.preset or "")
    title = f"{preset.title} ({recipe.title})" if preset else recipe.title
    return Job.on(cohort, "train", title, recipe, chosen_validation(cohort, recipe), upload)


def external_job(model: RiskModel, cohort: Cohort, recalibrate: bool, upload: str = "") -> Job:
    if not model.recipe.family.exportable:
        raise InputError(
            f"This model ({model.recipe.family.title.lower()}) is made of its patients' rows, and "
            "a validation run would hold a copy of them. Train another kind of model to validate."
        )
    validation, done = (
        ("recalibrated", "recalibrated") if recalibrate else ("external", "validated")
    )
    return Job.on(
        cohort,
        "external",
        f"{model.recipe.title}, {done} elsewhere",
        model.recipe,
        validation,
        upload,
    )


def train_into(folder: JobFolder, jobs: int, watcher: Progress = silent) -> None:
    def work() -> None:
        cohort = folder.cohort()
        with recording(folder, watcher) as progress:
            validated = validate(cohort, folder.job().recipe, jobs, progress)
        _save(folder, cohort, validated)

    run_to_end(folder, work)


def validate_into(folder: JobFolder, model: RiskModel) -> None:
    def work() -> None:
        cohort, recalibrate = folder.cohort(), folder.job().validation == "recalibrated"
        _save(folder, cohort, validate_externally(model, cohort, recalibrate))

    run_to_end(folder, work)


def _save(folder: JobFolder, cohort: Cohort, validated: Validated) -> None:
    save_model(validated.model, folder.path / "model.pdrisk")
    if len(validated.fold_models) > 1:
        for fold, model in enumerate(validated.fold_models):
            save_model(model, make_folder(folder.path / "folds") / f"{fold}.pdrisk")
    fold_youden = np.array([model.cut_offs.youden for model in validated.fold_models])
    arrays: Arrays = {"fold_youden": fold_youden}
    for name in ("predictions", "training", "baseline", "other_loss"):
        if predictions := getattr(validated, name):
            arrays |= {
                f"{name}.{field}": np.ascontiguousarray(array)
                for field, array in asdict(predictions).items()
            }
    write_whole(folder.path / "predictions.safetensors", safetensors.save(arrays))
    write_whole(folder.path / "predictions.csv", csv_bytes(_table(cohort, validated.predictions)))

    youden = validated.model.cut_offs.youden
    metrics = summarise(
        validated.predictions, validated.baseline, cohort.classes, youden, fold_youden
    )
    models = {id(model): model for model in (validated.model, *validated.fold_models)}.values()
    metrics |= {
        "networks_trained": sum(model.networks_trained for model in models)
        if validated.training
        else 0,
        "has_signal": validated.model.has_signal,
        "validation": folder.job().validation,
        "synthetic": cohort.synthetic,
        "other_loss_youden_threshold": validated.other_loss_youden,
    }
    write_whole(folder.path / "metrics.json", json.dumps(metrics, indent=2, allow_nan=False))


def _table(cohort: Cohort, predictions: Predictions) -> pd.DataFrame:
    """`outcome`, `risk` and `score` are about the last class; with more than two, `class` says which."""
    last, classes = predictions.of(len(cohort.classes) - 1), np.array(cohort.classes)
    return pd.DataFrame(
        {
            "row": cohort.patients.row[predictions.position],
            "outcome": last.event.astype(int),
            "risk": last.risk,
            "score": last.score,
            "weight": last.weight,
            "fold": last.fold,
            **({"class": classes[predictions.outcome]} if len(classes) > 2 else {}),
            **class_columns(cohort.classes, predictions.risk),
        }
    )
