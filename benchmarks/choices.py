"""Every model under the default optimizer: a whole run with its validation, libraries loaded."""

import warnings

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import say, synthetic, timed
from pdrisk import api
from pdrisk.models import MODELS
from pdrisk.training.libraries import load_libraries
from pdrisk.training.recipe import why_unsuited


def against_scikit_learn(cohort) -> None:
    """Five held-out folds and a last fit on everyone, each choosing its penalty. One core."""
    inputs = pd.get_dummies(cohort.patients.frame()).to_numpy(float)
    theirs = make_pipeline(
        SimpleImputer(strategy="median"),
        StandardScaler(),
        LogisticRegressionCV(scoring="neg_log_loss"),
    )

    def nested() -> None:
        cross_val_predict(theirs, inputs, cohort.outcome, method="predict_proba")
        theirs.fit(inputs, cohort.outcome)

    with warnings.catch_warnings(action="ignore"):
        seconds, _ = timed(nested, 3)
    ours, _ = timed(lambda: api.train(cohort, model="logistic", jobs=1), 3)
    say("logistic against nested LogisticRegressionCV", seconds, ours)


def main() -> None:
    load_libraries(MODELS.values())
    cohorts = {
        "300 x 13": synthetic(300, 13, seed=14)[0],
        "7,539 x 139": synthetic(7539, 139, seed=14)[0],
        "A unit": synthetic(900, None, seed=14, name="pd-unit")[0],
    }
    api.train(cohorts["300 x 13"])  # starts the helper process
    against_scikit_learn(cohorts["300 x 13"])
    for title, cohort in cohorts.items():
        for name, family in MODELS.items():
            if not why_unsuited(family, cohort):
                seconds, run = timed(lambda one=cohort, name=name: api.train(one, model=name))
                print(
                    f"{title:12} {name:9} {seconds:6.1f} s  AUC {run.metrics['auc']:.3f}",
                    flush=True,
                )
