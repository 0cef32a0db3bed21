"""A finished run's folder: writing its results, and reading them a piece at a time."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from safetensors import numpy as safetensors

from pdrisk.clinic.worklist import class_columns, time_column
from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.evaluate.comparators import comparators
from pdrisk.evaluate.performance import brief, summarise
from pdrisk.evaluate.predictions import Predictions, RiskCurves
from pdrisk.evaluate.thresholds import HALF, DecisionRule
from pdrisk.record.clock import Horizon
from pdrisk.storage.formats import DAMAGE, as_json, decode, stored_fields
from pdrisk.storage.job_folder import JobFolder
from pdrisk.storage.migrations import anonymous
from pdrisk.storage.model_file import check_exportable, load_model, model_bytes, save_model
from pdrisk.support.arrays import Arrays, Floats
from pdrisk.support.files import make_folder, write_whole
from pdrisk.support.frozen import Frozen
from pdrisk.support.plain_text import csv_bytes
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.tested import Tested
from pdrisk.training.validation import ValidationResult

Rule = Literal["youden", "half", "lower", "own"]
_CAME_WITH_MODEL = "It came with the model."


class View(Frozen):
    event: int  # the class that is set against the rest
    rule: Rule
    own: dict[int, float] = Field(default_factory=dict)  # class → the user's threshold
    own_reason: dict[int, str] = Field(default_factory=dict)  # how it was chosen, for the report
    bands: dict[int, tuple[float, float]] = Field(default_factory=dict)  # class → edited cut-offs


def stored_name(name: str, horizon: int) -> str:
    return f"{horizon}-{name}" if horizon else name


class Run:
    """At one of its horizons: the cohort, the model, the figures and the view are all for that."""

    def __init__(self, path: Path) -> None:
        self.folder, self.horizon = JobFolder(path), 0
        self.job = self.folder.job()
        if self.job.kind == "compare":
            raise InputError(
                f"{path} holds a comparison, not one model's run. Its tables are the CSV files in it."
            )
        if (status := self.folder.status()) != "finished":
            raise InputError(f"The run {path.name} has no results: it is {status}. Train it again.")
        self._models: dict[str, RiskModel] = {}  # shared with the same run at its other horizons
        self._at = {0: self}

    def at(self, horizon: int) -> "Run":
        """`horizon` is a place in `horizons`."""
        if horizon not in self._at:
            other = self._at[horizon] = object.__new__(Run)
            other.folder, other.horizon = self.folder, horizon
            other.job = self.job.but(horizon=self.horizons[horizon].length)
            other._models, other._at = self._models, self._at
        return self._at[horizon]

    @property
    def key(self) -> tuple[Path, int]:
        """For caches."""
        return self.folder.path, self.horizon

    @property
    def horizons(self) -> tuple[Horizon, ...]:
        """Those that it gives risks for."""
        return self.at(0).cohort.horizons[: len(self._metrics.get("horizons", [None]))]

    def named(self, name: str) -> str:
        """What belongs to another horizon than the main has its place before its name."""
        return stored_name(name, self.horizon)

    def _model(self, name: str) -> RiskModel:
        if name not in self._models:
            model = load_model(self.folder.path / name)
            if name == "model.pdrisk" and not model.tested:  # from before version 3
                model = replace(model, tested=Tested.of_each(self._metrics))
            if model.schema.withholds:
                model = replace(model, schema=model.schema.at_home(self.at(0).cohort))
            self._models[name] = model
        model = self._models[name]
        if self.horizon or (model.end and self.job.kind == "external"):
            return model.for_cohort(self.cohort)
        return model

    @cached_property
    def cohort(self) -> Cohort:
        cohort = self.at(0).cohort if self.horizon else self.folder.cohort()
        return cohort.at(cohort.horizons[self.horizon].length) if self.horizon else cohort

    @cached_property
    def model(self) -> RiskModel:
        """The kept model, which scores new patients."""
        return self._model("model.pdrisk")

    @cached_property
    def _metrics(self) -> dict[str, Any]:
        return self.folder.read("metrics.json", lambda data: dict(json.loads(data)))

    @property
    def metrics(self) -> dict[str, Any]:
        return self._metrics | (
            list(self._metrics["horizons"].values())[self.horizon] if self.horizon else {}
        )

    @cached_property
    def _arrays(self) -> Arrays:
        if self.horizon:
            return self.at(0)._arrays
        return self.folder.read("predictions.safetensors", safetensors.load)

    def _predictions(self, name: str) -> Predictions | None:
        return self._stored(self.named(name), Predictions)

    def _stored(self, name: str, record: type) -> Any:
        if f"{name}.risk" not in self._arrays:
            return None
        return decode(record, {key: f"{name}.{key}" for key in stored_fields(record)}, self._arrays)

    @cached_property
    def predictions(self) -> Predictions:
        """Of held-out rows."""
        if (predictions := self._predictions("predictions")) is None:
            raise self.folder.damaged("predictions.safetensors")
        return predictions

    @property
    def baseline_model(self) -> str:
        """The plain regression that it is set against."""
        return "cox" if "cox.risk" in self._arrays else "logistic"

    @property
    def is_baseline(self) -> bool:
        recipe = self.job.recipe
        return (
            self.job.kind == "train"
            and recipe.model == self.baseline_model
            and not recipe.most_variables
            and not self.job.borrowed
        )

    @property
    def baseline(self) -> Predictions | None:
        """That regression on the same rows. An external run has none."""
        return self._predictions("cox" if self.baseline_model == "cox" else "baseline")

    @property
    def curves(self) -> RiskCurves | None:
        """Only a model of hazards has them."""
        return self._stored("curves", RiskCurves)

    @property
    def baseline_curves(self) -> RiskCurves | None:
        return self._stored("cox_curves", RiskCurves)

    @property
    def training(self) -> Predictions | None:
        """The kept model on its own training rows."""
        return self._predictions("training")

    @property
    def other_loss(self) -> Predictions | None:
        """The same settings under the other loss, for episodes or a weighted loss."""
        return self._predictions("other_loss")

    @property
    def uncorrected(self) -> Predictions | None:
        """The same rows before recalibration."""
        return self._predictions("uncorrected")

    @property
    def fold_youden(self) -> Floats:
        """(folds, classes)"""
        return self._arrays[self.named("fold_youden")]

    def fold_of(self, position: int) -> int | None:
        """Which model held out this row of the cohort; None if it was only ever trained on."""
        held_out = np.flatnonzero(self.predictions.position == position)
        return int(self.predictions.fold[held_out[0]]) if len(held_out) else None

    def fold_model(self, fold: int | None) -> RiskModel:
        """A cohort patient's risk, reasons and what-ifs all come from the model that held them out."""
        if fold is None or len(self.fold_youden) == 1:
            return self.model
        return self._model(f"folds/{fold}.pdrisk")

    def view(self) -> View:
        """Read afresh each time, since another tab may have changed it."""
        with suppress(InputError, *DAMAGE):
            return decode(View, json.loads(self.folder.read(self.named("view.json"))))
        classes = self.model.schema.classes
        own = {classes.index(name): one for name, one in self.model.cut_offs.chosen.items()}
        rule: Rule = "own" if own else self.job.recipe.threshold
        reasons = dict.fromkeys(own, _CAME_WITH_MODEL)
        return View(event=len(classes) - 1, rule=rule, own=own, own_reason=reasons)

    @property
    def threshold_came_with_model(self) -> bool:
        view = self.view()
        return view.rule == "own" and view.own_reason.get(view.event) == _CAME_WITH_MODEL

    def save_view(self, view: View) -> None:
        write_whole(self.folder.path / self.named("view.json"), as_json(view))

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
        return DecisionRule(view.event, self.threshold(view), self.bands(view))

    def bands(self, view: View) -> tuple[float, float]:
        low, high = view.bands.get(view.event) or self.model.cut_offs.bands[view.event]
        return float(low), float(high)

    def model_in_use(self) -> RiskModel:
        """The kept model, with the thresholds and the bands that the user has set."""
        model = self.model
        cut_offs = list(model.all_cut_offs)
        for run in map(self.at, range(len(self._metrics.get("horizons", [None])))):
            view, own = run.view(), run.model.cut_offs
            if view.rule != self.job.recipe.threshold or view.bands or own.chosen:
                views = [view.but(event=event) for event in range(len(model.schema.classes))]
                chosen = dict(zip(model.schema.classes, map(run.threshold, views), strict=True))
                cut_offs[run.model.place] = own.but(
                    chosen=chosen, bands=np.array([run.bands(one) for one in views])
                )
        return replace(model, all_cut_offs=tuple(cut_offs))

    def learned_from(self) -> Cohort | None:
        """The rows of this run's own cohort that taught its model."""
        if self.training is not None:
            return self.cohort.take(self.training.position)
        return self.cohort if self.job.validation == "recalibrated" else None

    def export(self) -> bytes:
        """A model file to share."""
        check_exportable(self.model, "sharing it would share them")
        cohort = self.learned_from() if self.job.kind == "train" else None
        return model_bytes(anonymous(self.model_in_use(), cohort))


def save_results(folder: JobFolder, cohort: Cohort, validated: ValidationResult) -> None:
    if len(validated.fold_models) > 1:
        for fold, model in enumerate(validated.fold_models):
            save_model(model, make_folder(folder.path / "folds") / f"{fold}.pdrisk")

    arrays = _as_arrays({"curves": validated.curves, "cox_curves": validated.cox_curves})
    blocks = []
    for place, judged in enumerate(validated.horizons):
        by_then = cohort.at(cohort.horizons[place].length) if place else cohort
        youden, *fold_youden = (
            model.for_cohort(by_then).cut_offs.youden
            for model in (validated.model, *validated.fold_models)
        )
        arrays[stored_name("fold_youden", place)] = np.array(fold_youden)
        arrays |= _as_arrays({stored_name(name, place): one for name, one in vars(judged).items()})
        baselines = {
            name: one for name, one in (("logistic", judged.baseline), ("cox", judged.cox)) if one
        }
        blocks.append(
            summarise(judged.predictions, baselines, by_then, youden, np.array(fold_youden))
        )
        if judged.others:
            each = [brief(one) for one in validated.each_other[place]]
            blocks[-1]["others"] = brief(judged.others, judged.predictions) | {"each": each}
        if judged.alone:
            blocks[-1]["alone"] = brief(judged.alone, judged.predictions)
        if scores := comparators(cohort, judged.predictions, len(cohort.classes) - 1):
            blocks[-1]["comparators"] = {name: one.as_json() for name, one in scores.items()}
    write_whole(folder.path / "predictions.safetensors", safetensors.save(arrays))

    table, metrics = _table(cohort, validated.predictions), dict(blocks[0])
    if len(blocks) > 1:
        spans = [one.span for one in cohort.horizons]
        metrics["horizons"] = dict(zip(spans, blocks, strict=True))
        for span, judged in zip(spans, validated.horizons, strict=True):
            table[f"risk_at_{span}"] = judged.predictions.risk[:, 1]
    write_whole(folder.path / "predictions.csv", csv_bytes(table))

    job = folder.job()
    models = {id(model): model for model in (validated.model, *validated.fold_models)}.values()
    networks = sum(model.networks_trained for model in models)
    metrics |= {
        "networks_trained": networks if job.kind == "train" else 0,
        "has_signal": validated.model.has_signal,
        "validation": job.validation,
        "synthetic": cohort.synthetic,
        "other_loss_youden_threshold": validated.other_loss_youden,
        "slope_factor": validated.slope_factor,
    }
    tested = replace(validated.model, tested=Tested.of_each(metrics))
    if job.kind == "train" and "others" in metrics:
        tested = replace(tested, others_here=Tested.of_each(metrics["others"])[0])
    save_model(tested, folder.path / "model.pdrisk")
    write_whole(folder.path / "metrics.json", json.dumps(metrics, indent=2, allow_nan=False))


def _as_arrays(records: dict[str, Any]) -> Arrays:
    return {
        f"{name}.{key}": np.ascontiguousarray(array)
        for name, record in records.items()
        if record is not None
        for key, array in vars(record).items()
    }


def _table(cohort: Cohort, predictions: Predictions) -> pd.DataFrame:
    """`outcome`, `risk` and `score` are about the last class; with more than two, `class` says which."""
    last, classes = predictions.of(len(cohort.classes) - 1), np.array(cohort.classes)
    return pd.DataFrame(
        {
            "row": cohort.patients.row[predictions.position],
            **time_column(cohort.patients.take(predictions.position), bool(cohort.spec.every)),
            "outcome": last.event.astype(int),
            "risk": last.risk,
            "score": last.score,
            "weight": last.weight,
            "fold": last.fold,
            **({"class": classes[predictions.outcome]} if len(classes) > 2 else {}),
            **class_columns(cohort.classes, predictions.risk),
        }
    )
