"""A whole tuning run against Optuna around scikit-learn's MLP: the same number of candidates and
folds, both cores, libraries already loaded, and log loss on 10,000 other synthetic patients.
"""

import warnings

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import say, synthetic, timed
from pdrisk import api
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import OUTER_FOLDS
from pdrisk.training.tuning import ROWS_FOR_ONE_SPLIT

JOBS = 2


def mlp_loss(settings, inputs, outcome, splits) -> float:
    warnings.simplefilter("ignore", ConvergenceWarning)
    return np.mean(
        [
            log_loss(
                outcome[test],
                MLPClassifier(**settings)
                .fit(inputs[train], outcome[train])
                .predict_proba(inputs[test]),
            )
            for train, test in splits
        ]
    )


def with_optuna(training, test, recipe: Recipe, parallel: Parallel):
    """Trials run in two processes, which is faster than Optuna's own threads."""
    inputs, new = (
        pd.get_dummies(one.patients.frame()).to_numpy(np.float32) for one in (training, test)
    )
    prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(inputs)
    inputs, large = prepare.transform(inputs), len(inputs) > ROWS_FOR_ONE_SPLIT
    splits = list(
        StratifiedKFold(4 if large else 3, shuffle=True, random_state=0).split(
            inputs, training.outcome
        )
    )
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))

    def settings(trial):
        width = trial.suggest_int("width", 8, 32, step=8)
        return {
            "hidden_layer_sizes": (width, width // 2),
            "learning_rate_init": trial.suggest_float("rate", 1e-3, 6e-2, log=True),
            "alpha": trial.suggest_float("alpha", 1e-3, 30, log=True),
            "max_iter": recipe.budget.epochs,
            "random_state": 0,
        }

    for _ in range(recipe.budget.candidates // 8):
        trials = [study.ask() for _ in range(8)]
        losses = parallel(
            delayed(mlp_loss)(
                settings(trial), inputs, training.outcome, splits[:1] if large else splits
            )
            for trial in trials
        )
        for trial, loss in zip(trials, losses, strict=True):
            study.tell(trial, loss)
    best = MLPClassifier(**settings(study.best_trial)).fit(inputs, training.outcome)
    return lambda: best.predict_proba(prepare.transform(new))


def compare(rows: int, variables: int, parallel: Parallel) -> None:
    cohort, _ = synthetic(rows + 10_000, variables, seed=11)
    training, test = cohort.take(np.arange(rows)), cohort.take(np.arange(rows, len(cohort)))
    theirs, predict = timed(lambda: with_optuna(training, test, Recipe(), parallel))
    for model in ("network", "blend"):
        recipe = Recipe(model=model)
        with ready_to_train(recipe):
            ours, fitted = timed(lambda recipe=recipe: fit(training, recipe, jobs=JOBS))
        losses = (
            log_loss(test.outcome, risk) for risk in (predict(), fitted.predict(test.patients).risk)
        )
        say(
            f"Tuning {model} on {rows} x {variables}",
            theirs,
            ours,
            "log loss {:.4f} against ours {:.4f}".format(*losses),
        )
    if rows < ROWS_FOR_ONE_SPLIT:  # one small fit leaves a core idle, and a real run has six
        whole, _ = timed(lambda: api.train(training, validation="nested", jobs=JOBS), 2)
        say("The blend, for each tuning of a nested run", theirs, whole / (OUTER_FOLDS + 1))


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    small, _ = synthetic(300, 13)
    with Parallel(JOBS) as parallel:
        with_optuna(small, small, Recipe(candidates=8), parallel)
        api.train(small)  # loads the libraries, here and in the helper
        for size in ((300, 13), (400, 24), (7539, 139)):
            compare(*size, parallel)
