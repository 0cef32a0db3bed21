"""Writing a run's results into its folder."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
from safetensors import numpy as safetensors

from pdrisk.arrays import Arrays
from pdrisk.cohort.cohort import Cohort
from pdrisk.evaluate.predictions import Predictions
from pdrisk.evaluate.summary import summarise
from pdrisk.explain.tables import class_columns
from pdrisk.files import make_folder, write_whole
from pdrisk.plain_text import csv_bytes
from pdrisk.runs.job import JobFolder
from pdrisk.runs.model_file import save_model
from pdrisk.study.validation import Validated


def save_results(folder: JobFolder, cohort: Cohort, validated: Validated) -> None:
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
