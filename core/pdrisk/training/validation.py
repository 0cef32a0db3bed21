"""Validation, on a cohort's own held-out rows or on another cohort. It only calls `fit` and `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.evaluate.predictions import Predictions
from pdrisk.progress import Event, Progress, Pulse, Stage, muted, silent
from pdrisk.search.space import Settings
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.parallel import in_threads
from pdrisk.support.processes import across_processes
from pdrisk.training.calibrator import Calibrator, CutOffs
from pdrisk.training.estimates import expected_seconds
from pdrisk.training.fit import fit
from pdrisk.training.libraries import get_ready, ready_to_train
from pdrisk.training.recipe import Recipe
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.splits import (
    OUTER_FOLDS,
    Split,
    assign_folds,
    chosen_validation,
    outer_splits,
    require_every_class,
)

WORTH_A_PROCESS = 10  # seconds in all; one takes about four to load its libraries
MOST_PROCESSES = 3  # each takes 0.4 GB, and three do six fits in two rounds
MOST_VALUES_COPIED = 2_000_000  # past these arithmetic dominates, and threads share it well


@dataclass(frozen=True)
class ValidationResult:
    model: RiskModel  # the one that is kept
    fold_models: list[RiskModel]  # with a single split, the kept model alone
    predictions: Predictions
    training: Predictions | None = None  # the kept model on its own rows, to show overfitting
    baseline: Predictions | None = None  # logistic regression on the same splits
    other_loss: Predictions | None = None  # the same settings under the other loss
    other_loss_youden: float | None = None


def check_trainable(cohort: Cohort, recipe: Recipe) -> list[Split]:
    """Refuses at once what would fail later, and gives the splits."""
    if recipe.family.sequential and not cohort.episodic:
        raise InputError(
            "The LSTM reads each patient's episodes in order, and this cohort has no episodes. "
            "Name the patient and time columns, or choose another model.",
            "time",
        )
    return outer_splits(cohort, recipe)


def validate(
    cohort: Cohort, recipe: Recipe, jobs: int = 1, progress: Progress = silent
) -> ValidationResult:
    splits = check_trainable(cohort, recipe)
    everyone = np.arange(len(cohort))
    shares = [split.training for split in splits]
    # The kept model goes first: its search is the one that the user watches.
    fits = shares if len(splits) == 1 else [everyone, *shares]
    for number in range(len(fits)):
        progress(Stage(fit=number, name="Waiting", share=0))
    with ready_to_train(recipe.family):
        fit_each = (
            _fit_in_processes if _pays_for_processes(cohort, recipe, fits, jobs) else _fit_each
        )
        models = fit_each(cohort, recipe, fits, jobs, progress)
        fold_models = models[-len(splits) :]
        progress(Stage(name="Comparing with logistic regression", share=1))
        baseline = _fit_each(cohort, recipe.baseline(), shares, jobs, muted(progress))
        twins: list[RiskModel] = []
        if len(cohort.classes) == 2 and (cohort.episodic or recipe.loss == "weighted"):
            progress(Stage(name="Training under the other loss", share=1))
            other = recipe.but(loss="plain" if recipe.loss == "weighted" else "weighted")
            twins = _fit_each(cohort, other, shares, jobs, muted(progress), fold_models)
        held_out = [split.held_out for split in splits]
        # The latest patients stand for new ones. Any others are judged at their own period's level.
        judge = partial(
            predict_rows, cohort, as_then=chosen_validation(cohort, recipe) != "temporal"
        )
        return ValidationResult(
            models[0],
            fold_models,
            judge(fold_models, held_out),
            judge(models[:1], fits[:1]),
            judge(baseline, held_out),
            judge(twins, held_out) if twins else None,
            float(np.median([twin.cut_offs.youden[1] for twin in twins])) if twins else None,
        )


def _fit_each(
    cohort: Cohort,
    recipe: Recipe,
    shares: Sequence[Ints],
    jobs: int,
    progress: Progress,
    like: Sequence[RiskModel] = (),
) -> list[RiskModel]:
    def fit_share(number: int) -> RiskModel:
        settings = like[number].settings if like else None
        own_jobs = max(1, jobs // len(shares))
        return _numbered_fit(cohort, shares[number], recipe, number, own_jobs, settings, progress)

    return in_threads([partial(fit_share, number) for number in range(len(shares))], jobs)


def _pays_for_processes(cohort: Cohort, recipe: Recipe, shares: Sequence[Ints], jobs: int) -> bool:
    """Small networks are mostly Python's own work, which threads cannot share."""
    return (
        min(jobs, len(shares)) > 1
        and cohort.patients.values.size < MOST_VALUES_COPIED
        and expected_seconds(cohort, recipe, 1) > WORTH_A_PROCESS
    )


def _fit_in_processes(
    cohort: Cohort, recipe: Recipe, shares: Sequence[Ints], jobs: int, progress: Progress
) -> list[RiskModel]:
    processes, models = min(jobs, MOST_PROCESSES), dict[int, RiskModel]()
    tasks = [
        partial(_numbered_fit, cohort, share, recipe, number, jobs // processes, None)
        for number, share in enumerate(shares)
    ]
    prepare = partial(get_ready, [recipe.model])
    across_processes(
        tasks, processes, prepare, lambda event: progress(event or Pulse()), models.__setitem__
    )
    return [models[number] for number in range(len(shares))]


def _numbered_fit(
    cohort: Cohort,
    share: Ints,
    recipe: Recipe,
    number: int,
    jobs: int,
    settings: Settings | None,
    progress: Progress,
) -> RiskModel:
    def numbered(event: Event) -> None:
        progress(event.model_copy(update={"fit": number}) if number else event)

    return fit(cohort.take(share), recipe, number, jobs, numbered, settings)


def predict_rows(
    cohort: Cohort, models: Sequence[RiskModel], rows: Sequence[Ints], as_then: bool = False
) -> Predictions:
    """Each model on its own rows, put back in the cohort's order."""
    risks = [
        model.predict(cohort.patients.take(own), as_then=as_then)
        for model, own in zip(models, rows, strict=True)
    ]
    order = np.argsort(np.concatenate(rows))
    position = np.concatenate(rows)[order]
    return Predictions(
        position=position,
        outcome=cohort.outcome[position],
        risk=np.concatenate([one.risk for one in risks])[order],
        score=np.concatenate([one.score for one in risks])[order],
        # From these rows' own censoring: the latest patients' differs from the whole cohort's.
        weight=cohort.take(position).weight,
        group=cohort.patients.group[position],
        fold=np.repeat(np.arange(len(rows)), [len(own) for own in rows])[order],
    )


def validate_externally(
    model: RiskModel,
    cohort: Cohort,
    recalibrate: bool = False,
    held_out_by: tuple[list[RiskModel], Ints] | None = None,
) -> ValidationResult:
    """With `recalibrate`, each row is judged by a calibrator and a threshold that it did not teach.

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
    if recalibrate:
        require_every_class(cohort, "In this cohort", "Validate without recalibrating.")
        parts = [
            one.bag.log_odds(one.inputs(cohort.patients.take(own))).mean(axis=0)
            for one, own in zip(models, rows, strict=True)
        ]
        log_odds = np.concatenate(parts)[np.argsort(np.concatenate(rows))]
        models = [
            _recalibrated(one, cohort, log_odds, everyone[fold != k])
            for one, k in zip(models, folds, strict=True)
        ]
        model = _recalibrated(model, cohort, log_odds, everyone)
    return ValidationResult(model, models, predict_rows(cohort, models, rows))


def _recalibrated(model: RiskModel, cohort: Cohort, log_odds: Floats, rows: Ints) -> RiskModel:
    weight = cohort.take(rows).weight
    known = rows[weight > 0]
    evidence = cohort.outcome[known], weight[weight > 0]
    calibrator = Calibrator.fit(log_odds[known], *evidence, expected_slope=model.calibrator.slope)
    cut_offs = CutOffs.fit(calibrator(log_odds[known]), *evidence)
    if model.cut_offs.chosen:  # the user's threshold and bands are risks, whatever the calibration
        cut_offs = model.cut_offs.but(youden=cut_offs.youden)
    schema = model.schema
    if cohort.spec.other_horizon:
        schema = schema.but(horizon=cohort.horizon, clock=cohort.clock, usual_follow_up=None)
    return replace(model, schema=schema, calibrator=calibrator, drift=None, cut_offs=cut_offs)
