"""A finished run's folder: writing its results, and reading them a piece at a time."""

import json
from contextlib import suppress
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, ValidationError
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.evaluate.performance import summarise
from pdrisk.evaluate.predictions import Predictions
from pdrisk.evaluate.thresholds import HALF, DecisionRule
from pdrisk.scoring.worklist import class_columns
from pdrisk.storage.job_folder import JobFolder
from pdrisk.storage.model_file import load_model, save_model
from pdrisk.support.arrays import Arrays, Floats
from pdrisk.support.files import make_folder, write_whole
from pdrisk.support.frozen import Frozen
from pdrisk.support.plain_text import csv_bytes
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.validation import ValidationResult

Rule = Literal["youden", "half", "lower", "own"]


class View(Frozen):
    event: int  # the class that is set against the rest
    rule: Rule
    own: dict[int, float] = Field(default_factory=dict)  # class → the user's threshold
    own_reason: dict[int, str] = Field(default_factory=dict)  # how it was chosen, for the report
    bands: dict[int, tuple[float, float]] = Field(default_factory=dict)  # class → edited cut-offs


class Run:
    def __init__(self, path: Path) -> None:
        self.folder = JobFolder(path)
        self.job = self.folder.job()
        if self.job.kind == "compare":
            raise InputError(
                f"{path} holds a comparison, not one model's run. Its tables are the CSV files in it."
            )
        if (status := self.folder.status()) != "finished":
            raise InputError(f"The run {path.name} has no results: it is {status}. Train it again.")
        self._fold_models: dict[int, RiskModel] = {}

    @cached_property
    def cohort(self) -> Cohort:
        return self.folder.cohort()

    @cached_property
    def model(self) -> RiskModel:
        """The kept model, which scores new patients."""
        return load_model(self.folder.path / "model.pdrisk")

    @cached_property
    def metrics(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.folder.read("metrics.json")))
        except (ValueError, TypeError) as error:
            raise self.folder.damaged("metrics.json") from error

    @cached_property
    def _arrays(self) -> Arrays:
        try:
            return safetensors.load(self.folder.read("predictions.safetensors"))
        except SafetensorError as error:
            raise self.folder.damaged("predictions.safetensors") from error

    def _stored(self, name: str) -> Predictions | None:
        if f"{name}.risk" not in self._arrays:
            return None
        return Predictions(*(self._arrays[f"{name}.{field.name}"] for field in fields(Predictions)))

    @cached_property
    def predictions(self) -> Predictions:
        """Of held-out rows."""
        if (predictions := self._stored("predictions")) is None:
            raise self.folder.damaged("predictions.safetensors")
        return predictions

    @property
    def baseline(self) -> Predictions | None:
        """Logistic regression on the same rows. An external run has none."""
        return self._stored("baseline")

    @property
    def training(self) -> Predictions | None:
        """The kept model on its own training rows."""
        return self._stored("training")

    @property
    def other_loss(self) -> Predictions | None:
        """The same settings under the other loss, for episodes or a weighted loss."""
        return self._stored("other_loss")

    @property
    def fold_youden(self) -> Floats:
        """(folds, classes)"""
        return self._arrays["fold_youden"]

    def fold_of(self, position: int) -> int | None:
        """Which model held out this row of the cohort; None if it was only ever trained on."""
        held_out = np.flatnonzero(self.predictions.position == position)
        return int(self.predictions.fold[held_out[0]]) if len(held_out) else None

    def fold_model(self, fold: int | None) -> RiskModel:
        """A cohort patient's risk, reasons and what-ifs all come from the model that held them out."""
        if fold is None or len(self.fold_youden) == 1:
            return self.model
        if fold not in self._fold_models:
            self._fold_models[fold] = load_model(self.folder.path / "folds" / f"{fold}.pdrisk")
        return self._fold_models[fold]

    def view(self) -> View:
        """Read afresh each time, since another tab may have changed it."""
        with suppress(InputError, ValidationError):
            return View.model_validate_json(self.folder.read("view.json"))
        return View(event=self.predictions.risk.shape[1] - 1, rule=self.job.recipe.threshold)

    def save_view(self, view: View) -> None:
        write_whole(self.folder.path / "view.json", view.model_dump_json())

    def thresholds(self, view: View) -> dict[Rule, float]:
        """The four on offer. The user's own starts at Youden's."""
        youden = float(self.model.cut_offs.youden[view.event])
        return {
            "half": HALF,
            "youden": youden,
            "lower": min(youden, HALF),
            "own": view.own.get(view.event, youden),
        }

    def threshold(self, view: View) -> float:
        return self.thresholds(view)[view.rule]

    def decision_rule(self, view: View) -> DecisionRule:
        return DecisionRule(view.event, self.threshold(view), self.bands(view), self.cohort.dated)

    def bands(self, view: View) -> tuple[float, float]:
        low, high = view.bands.get(view.event) or self.model.cut_offs.bands[view.event]
        return float(low), float(high)


def save_results(folder: JobFolder, cohort: Cohort, validated: ValidationResult) -> None:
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
