"""Everything that is learnt from data is learnt here, from the training rows alone."""

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.evaluate.discrimination import auc
from pdrisk.models.family import Fold
from pdrisk.models.log_odds import probabilities, row_losses
from pdrisk.progress import Generation, Progress, Stage, silent
from pdrisk.search.space import Settings
from pdrisk.study.bagging import Bagged, Winners, train_bag
from pdrisk.study.calibrator import Calibrator
from pdrisk.study.cut_offs import CutOffs
from pdrisk.study.recipe import Recipe
from pdrisk.study.reference import Reference
from pdrisk.study.risk_model import RiskModel
from pdrisk.study.splits import patients_by_class, require_every_class
from pdrisk.study.tuning import SEARCH_SHARE, shown, tune
from pdrisk.study.workbench import Workbench

MOST_REFERENCE_ROWS = 4000


def fit(
    cohort: Cohort,
    recipe: Recipe,
    stream: int = 0,
    jobs: int = 1,
    progress: Progress = silent,
    settings: Settings | None = None,
) -> RiskModel:
    """Search, bag the winners, and learn calibration and thresholds out of fold.

    `stream` tells apart the random numbers of one recipe's fits. With `settings` there is no search.
    """
    progress(Stage(name="Preparing", share=0))
    schema = Schema.of(cohort)
    if recipe.missing == "delete":
        cohort = cohort.take(np.flatnonzero(~np.isnan(cohort.patients.values).any(axis=1)))
        require_every_class(
            cohort, "Once rows with a missing value are deleted", "Impute them instead."
        )
    bench = Workbench(
        cohort, recipe, np.random.default_rng([recipe.seed, 1, stream]), jobs, progress
    )
    searches = settings is None and recipe.optimizer != "none" and bench.space.size > 0
    settings, winners = _search(bench) if searches else _as_given(settings or bench.space.defaults)
    progress(Stage(name="Training the final models", share=SEARCH_SHARE * searches))
    bagged = train_bag(bench, winners)
    if not searches:
        _report_only_candidate(bench, bagged, settings)

    outcome, weight = cohort.outcome[bagged.rows], cohort.weight[bagged.rows]
    has_signal = _beats_chance(bagged.log_odds, outcome, weight, patients_by_class(cohort))
    calibrator = Calibrator.fit(bagged.log_odds, outcome, weight, expected_slope=float(has_signal))
    model = RiskModel(
        cohort=schema,
        recipe=recipe,
        encoder=bench.encoder,
        bag=bagged.bag,
        calibrator=calibrator,
        reference=_reference(bench, bagged, calibrator),
        cut_offs=CutOffs.fit(calibrator(bagged.log_odds), outcome, weight),
        has_signal=has_signal,
        settings=settings,
        shares=bagged.shares,
        selected=bagged.selected,
        networks_trained=bench.networks_trained,
    )
    progress(Stage(name="Done", share=1))
    return model


def _as_given(settings: Settings) -> tuple[Settings, Winners]:
    return settings, lambda fold: [settings]


def _search(bench: Workbench) -> tuple[Settings, Winners]:
    tried, recipe = tune(bench), bench.recipe

    def winners(fold: Fold) -> list[Settings]:
        # A mask can fit the noise of the rows that judged it. Those rows then go on to teach the
        # calibrator, so each fold's mask is picked without them.
        return tried.best(recipe.family.bagged, fold.validation if recipe.feature_mask else None)

    return tried.best(1)[0], winners


def _report_only_candidate(bench: Workbench, bagged: Bagged, settings: Settings) -> None:
    losses = row_losses(bagged.log_odds, bench.examples.outcome[bagged.rows])
    loss = float(np.average(losses, weights=bench.examples.weight[bagged.rows]))
    bench.progress(
        Generation(
            evaluations=1,
            budget=1,
            losses=[loss],
            best_loss=loss,
            best_settings=shown(settings),
            kept=bagged.selected,
        )
    )


def _beats_chance(log_odds: Floats, outcome: Ints, weight: Floats, patients: Ints) -> bool:
    """Whether any class's AUC is two standard errors above what a random ranking gives."""
    score = probabilities(log_odds)
    error = np.sqrt((1 / patients + 1 / (patients.sum() - patients)) / 12)
    return any(
        auc(outcome == k, score[:, k], weight) > 0.5 + 2 * error[k] for k in range(len(patients))
    )


def _reference(bench: Workbench, bagged: Bagged, calibrator: Calibrator) -> Reference:
    def risk_of(inputs: Floats) -> Floats:
        return calibrator(bagged.bag.log_odds(inputs).mean(axis=0))

    patients = bench.cohort.patients
    rows = bench.rng.permutation(len(patients))[:MOST_REFERENCE_ROWS]
    inputs = bagged.bag.with_memories(bench.columns, patients)[rows]
    return Reference.fit(inputs, patients.group[rows], risk_of(inputs), risk_of)
