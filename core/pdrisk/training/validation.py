"""Validation, on a cohort's own held-out rows or on another cohort. It only calls `fit` and `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.evaluate.predictions import Predictions, RiskCurves
from pdrisk.models.objectives import from_logs, probabilities
from pdrisk.progress import Event, Progress, Pulse, Stage, muted, silent
from pdrisk.record.clock import lengths
from pdrisk.support.arrays import Ints
from pdrisk.support.processes import across_processes
from pdrisk.training.borrowing import Loan
from pdrisk.training.estimates import expected_seconds
from pdrisk.training.fit import Fit, fit
from pdrisk.training.libraries import get_ready, ready_to_train
from pdrisk.training.membership import marks_of
from pdrisk.training.recalibration import recalibrated
from pdrisk.training.recipe import Recipe, why_unsuited
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.splits import (
    OUTER_FOLDS,
    Split,
    assign_folds,
    chosen_validation,
    outer_splits,
    require_every_class,
)

WORTH_A_PROCESS = 3  # seconds in all. One that is still loading its libraries serves the next run
MOST_PROCESSES = 3  # each takes 0.4 GB, and three do six fits in two rounds
MOST_VALUES_COPIED = 2_000_000  # past these arithmetic dominates, and threads share it well

FEWEST_VALUES_FOR_THREADS = 20_000
CURVE_STEPS = 16


@dataclass(frozen=True)
class AtHorizon:
    """Each is stored under the name of its field."""

    predictions: Predictions
    training: Predictions | None = None  # the kept model on its own rows, to show overfitting
    baseline: Predictions | None = None  # logistic regression on the same splits
    cox: Predictions | None = None  # and, with follow-up, Cox regression
    other_loss: Predictions | None = None  # the same settings under the other loss
    uncorrected: Predictions | None = None  # before recalibration
    alone: Predictions | None = None  # without other units' models
    others: Predictions | None = None  # those alone, as they came


@dataclass(frozen=True)
class ValidationResult:
    model: RiskModel  # the one that is kept
    fold_models: list[RiskModel]  # with a single split, the kept model alone
    horizons: list[AtHorizon]  # the main one first; a single one where there is no follow-up
    curves: RiskCurves | None = None
    cox_curves: RiskCurves | None = None
    other_loss_youden: float | None = None
    slope_factor: float | None = None  # of a recalibration; 1 if the slope was left
    each_other: Sequence[Sequence[Predictions]] = ()  # by horizon, then by other unit

    @property
    def predictions(self) -> Predictions:
        return self.horizons[0].predictions


def check_trainable(cohort: Cohort, recipe: Recipe) -> list[Split]:
    """Refuses at once what would fail later, and gives the splits."""
    if reason := why_unsuited(recipe.family, cohort):
        raise InputError(
            f"{recipe.family.title} does not suit this cohort. {reason} Change the cohort, or choose another model."
        )
    return outer_splits(cohort, recipe)


@dataclass(frozen=True)
class _Fitted:
    """One share of the rows: its model and, if rows were held out, the models to set it against."""

    model: RiskModel
    logistic: Sequence[RiskModel] = ()  # a yes or no has to be learnt again for each horizon
    cox: RiskModel | None = None
    other_loss: RiskModel | None = None
    alone: RiskModel | None = None


def validate(
    cohort: Cohort,
    recipe: Recipe,
    jobs: int = 1,
    progress: Progress = silent,
    others: Sequence[RiskModel] = (),
    lead: RiskModel | None = None,
) -> ValidationResult:
    """`others` are mixed in, and tested. Without any, the `lead`'s model is only tested."""
    splits = check_trainable(cohort, recipe)
    # The kept model goes first: its search is the one that the user watches.
    shares = [split.training for split in splits]
    if len(splits) > 1:
        shares.insert(0, np.arange(len(cohort)))
    for number in range(len(shares)):
        progress(Stage(fit=number, name="Waiting", share=0))
    fitted = _fit_each(cohort, recipe, shares, jobs, progress, others)
    kept = replace(fitted[0].model, marks=marks_of(cohort.take(shares[0])))
    folds = fitted[-len(splits) :]
    held_out = [split.held_out for split in splits]
    models = [one.model for one in folds]
    cox = [one.cox for one in folds if one.cox]
    twins = [one.other_loss for one in folds if one.other_loss]
    # The latest patients stand for new ones. Any others are judged at their own period's level.
    as_then, judged = chosen_validation(cohort, recipe) != "temporal", []
    each_other: list[Sequence[Predictions]] = []
    with ready_to_train(recipe):
        for place, horizon in enumerate(_horizons(kept, cohort)):
            judge = partial(predict_rows, cohort.at(horizon), as_then=as_then)
            rivals = [one.logistic[place] for one in folds], cox, [] if place else twins
            at_horizon = AtHorizon(
                judge(models, held_out),
                judge([kept], shares[:1]),
                *(judge(each, held_out) if each else None for each in rivals),
            )
            if visitors := others or list(filter(None, [lead])):
                theirs, *each = _as_they_came(
                    cohort.at(horizon), kept, visitors, at_horizon.predictions
                )
                alone = (
                    judge([one.alone for one in folds if one.alone], held_out) if others else None
                )
                at_horizon = replace(at_horizon, alone=alone, others=theirs)
                each_other.append(each)
            judged.append(at_horizon)
        curves, cox_curves = (
            predict_curves(cohort, each, held_out, as_then) if kept.end else None
            for each in (models, cox)
        )
    youden = float(np.median([twin.cut_offs.youden[1] for twin in twins])) if twins else None
    return ValidationResult(kept, models, judged, curves, cox_curves, youden, each_other=each_other)


def _as_they_came(
    cohort: Cohort, ours: RiskModel, others: Sequence[RiskModel], like: Predictions
) -> list[Predictions]:
    """On the rows of `like`: the mean of their log-odds by their events, and then each one's own."""
    patients = cohort.patients.take(like.position)
    loans = [Loan(one, ours.schema, patients.variables, ours.objective) for one in others]
    each = [loan.risks(patients, cohort.horizon) for loan in loans]
    mean = np.average(from_logs(np.log(each)), 0, [one.schema.events for one in others])
    return [replace(like, risk=risk, score=risk) for risk in (probabilities(mean), *each)]


def _horizons(model: RiskModel, cohort: Cohort) -> Sequence[float | None]:
    """Those of the cohort's at which this model gives a risk."""
    return lengths(cohort.horizons) if model.end and cohort.horizons else [cohort.horizon]


def _fit_each(
    cohort: Cohort,
    recipe: Recipe,
    shares: Sequence[Ints],
    jobs: int,
    progress: Progress,
    others: Sequence[RiskModel],
) -> list[_Fitted]:
    """Small models are mostly Python's own work, which threads cannot share, and processes can."""
    processes, fitted = min(jobs, len(shares), MOST_PROCESSES), dict[int, _Fitted]()
    if (
        cohort.patients.values.size > MOST_VALUES_COPIED
        or expected_seconds(cohort, recipe, 1) < WORTH_A_PROCESS
    ):
        processes = 1
    threads = jobs // processes if cohort.patients.values.size > FEWEST_VALUES_FOR_THREADS else 1
    tasks = [
        partial(
            _fit_share,
            cohort,
            recipe,
            others,
            share,
            number,
            len(shares) == 1 or number > 0,
            threads,
        )
        for number, share in enumerate(shares)
    ]
    across_processes(
        tasks,
        processes,
        partial(get_ready, [recipe.model]),
        lambda event: progress(event or Pulse()),
        fitted.__setitem__,
    )
    return [fitted[number] for number in range(len(shares))]


def _fit_share(
    whole: Cohort,
    recipe: Recipe,
    others: Sequence[RiskModel],
    share: Ints,
    number: int,
    is_judged: bool,
    jobs: int,
    progress: Progress,
) -> _Fitted:
    def numbered(event: Event) -> None:
        progress(event.model_copy(update={"fit": number}) if number else event)

    cohort = whole.take(share)
    beside = partial(fit, cohort, stream=number, jobs=jobs, progress=muted(progress))
    with ready_to_train(recipe):
        own = Fit.of(cohort, recipe, number, jobs, numbered)
        model = own.together(others) if others else own.alone
        if not is_judged:
            return _Fitted(model)
        logistic = [beside(recipe.baseline("logistic"))]
        logistic += [
            beside(recipe.baseline("logistic"), settings=logistic[0].settings, horizon=place)
            for place in range(1, len(_horizons(model, cohort)))
        ]
        cox = beside(recipe.baseline("cox")) if cohort.follow_up else None
        twin = None
        compares_losses = cohort.row_name == "episode" or recipe.loss == "weighted"
        if compares_losses and len(cohort.classes) == 2 and recipe.model != "cox" and not others:
            other = "plain" if recipe.loss == "weighted" else "weighted"
            twin = beside(recipe.but(loss=other), settings=model.settings)
    return _Fitted(model, logistic, cox, twin, own.alone if others else None)


def _in_cohort_order(parts: Sequence[np.ndarray], rows: Sequence[Ints]) -> np.ndarray:
    return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


def predict_rows(
    cohort: Cohort, models: Sequence[RiskModel], rows: Sequence[Ints], as_then: bool = False
) -> Predictions:
    """Each model on its own rows, put back in the cohort's order."""
    risks = [
        model.for_cohort(cohort).predict(cohort.patients.take(own), as_then=as_then)
        for model, own in zip(models, rows, strict=True)
    ]
    position = _in_cohort_order(rows, rows)
    return Predictions(
        position=position,
        outcome=cohort.outcome[position],
        risk=_in_cohort_order([one.risk for one in risks], rows),
        score=_in_cohort_order([one.score for one in risks], rows),
        # From these rows' own censoring: the latest patients' differs from the whole cohort's.
        weight=cohort.take(position).weight,
        group=cohort.patients.group[position],
        fold=_in_cohort_order([np.full(len(own), k) for k, own in enumerate(rows)], rows),
    )


def predict_curves(
    cohort: Cohort, models: Sequence[RiskModel], rows: Sequence[Ints], as_then: bool = False
) -> RiskCurves:
    """The same rows' risks at even steps and at the horizons, as far as every model's curves go."""
    assert cohort.follow_up is not None
    scale = models[0].schema.steps_in_one_of(cohort)
    horizons = [one.length for one in cohort.horizons]
    followed = cohort.follow_up.take(np.concatenate(rows)).end
    end = min(followed, *((model.end or 0) / scale for model in models))
    times = np.unique([*np.linspace(0, max(end, *horizons), CURVE_STEPS + 1)[1:], *horizons])
    risks = [
        model.curves(cohort.patients.take(own), times * scale, as_then)[..., 0]
        for model, own in zip(models, rows, strict=True)
    ]
    return RiskCurves(times, _in_cohort_order(risks, rows).astype(np.float32))


def validate_externally(
    model: RiskModel,
    cohort: Cohort,
    recalibrate: bool = False,
    held_out_by: tuple[list[RiskModel], Ints] | None = None,
) -> ValidationResult:
    """With `recalibrate`, each row is judged by a calibrator that did not learn from it.

    The model's own patients come with its fold models, and for each row the one that held it out.
    """
    everyone = np.arange(len(cohort))
    if held_out_by:
        models, fold = held_out_by
    elif recalibrate:
        models = [model] * OUTER_FOLDS
        fold = assign_folds(cohort, OUTER_FOLDS, np.random.default_rng(model.recipe.seed))
    else:
        models, fold = [model], np.zeros(len(cohort), int)
    folds = np.unique(fold)
    models, rows = [models[k] for k in folds], [everyone[fold == k] for k in folds]
    before, factor = models, None
    if recalibrate:
        require_every_class(cohort, "In this cohort", "Validate without recalibrating.")
        parts = [
            one.margins(cohort.patients.take(own)) for one, own in zip(models, rows, strict=True)
        ]
        margins = _in_cohort_order(parts, rows)
        models = [
            recalibrated(one, cohort.take(everyone[fold != k]), margins[fold != k])
            for one, k in zip(models, folds, strict=True)
        ]
        slope, model = model.calibrator.slope[0], recalibrated(model, cohort, margins)
        factor = float(model.calibrator.slope[0] / slope)
    judged = [
        AtHorizon(
            predict_rows(by_then, models, rows),
            uncorrected=predict_rows(by_then, before, rows) if recalibrate else None,
        )
        for by_then in map(cohort.at, _horizons(model, cohort))
    ]
    curves = predict_curves(cohort, models, rows) if model.end else None
    return ValidationResult(model, models, judged, curves, slope_factor=factor)
