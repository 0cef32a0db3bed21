"""The default recipe's held-out AUC against four peers at their defaults, on the same folds.

python -m benchmarks.accuracy FOLDER_OF_PUBLIC_FILES [--cache DIR]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy import stats

from benchmarks import cohorts
from pdrisk.cohort.cohort import judged_classes
from pdrisk.evaluate.calibration import calibration_slope
from pdrisk.evaluate.discrimination import auc
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import outer_splits

PEERS = ("logistic", "forest", "xgboost", "catboost")
SEEDS = 5
SEPARABLE = 0.98


def peer_model(name: str, seed: int):
    from catboost import CatBoostClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from xgboost import XGBClassifier

    return {
        "logistic": LogisticRegression(max_iter=2000),
        "forest": RandomForestClassifier(random_state=seed),
        "xgboost": XGBClassifier(n_jobs=1, random_state=seed),
        "catboost": CatBoostClassifier(
            thread_count=1, random_seed=seed, verbose=False, allow_writing_files=False
        ),
    }[name]


def peer_risks(name: str, training, held_out, seed: int):
    """One-hot categories for all; the trees take missing values as they are."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    train, test = (
        pd.get_dummies(one.patients.frame()).to_numpy(float) for one in (training, held_out)
    )
    if name == "logistic":
        prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(train)
        train, test = prepare.transform(train), prepare.transform(test)
    known = training.weight > 0
    model = peer_model(name, seed).fit(
        train[known], training.outcome[known], sample_weight=training.weight[known]
    )
    return model.predict_proba(test)


def held_out_risks(method: str, name: str, folder: Path, seed: int, fold: int):
    """The rows, and their risks."""
    cohort = cohorts.load(name, folder)
    recipe = Recipe(seed=seed, validation="nested")
    split = outer_splits(cohort, recipe)[fold]
    training, held_out = cohort.take(split.training), cohort.take(split.held_out)
    with ready_to_train(recipe):
        if method == "pdrisk":
            return split.held_out, fit(training, recipe, fold).predict(held_out.patients).risk
        return split.held_out, peer_risks(method, training, held_out, seed)


def mean_auc(cohort, rows, risk) -> float:
    judged = judged_classes(risk.shape[1])
    return np.mean(
        [auc(cohort.outcome[rows] == k, risk[:, k], cohort.weight[rows]) for k in judged]
    )


def summarise(name: str, folder: Path, results: dict) -> dict:
    cohort = cohorts.load(name, folder)
    areas = {
        method: np.array([mean_auc(cohort, *one) for one in folds])
        for method, folds in results.items()
    }
    best = max(PEERS, key=lambda peer: areas[peer].mean())
    gaps = areas["pdrisk"] - areas[best]
    # Nadeau and Bengio's correction, since the folds share training patients.
    noise = stats.t.ppf(0.975, len(gaps) - 1) * gaps.std(ddof=1) * np.sqrt(1 / len(gaps) + 1 / 4)
    rows, risk = map(np.concatenate, zip(*results["pdrisk"], strict=True))
    event = cohort.outcome[rows] == risk.shape[1] - 1
    return {
        "cohort": name,
        "half": "tuning" if name in cohorts.TUNING_HALF else "untouched",
        **{method: area.mean() for method, area in areas.items()},
        "gap": gaps.mean(),
        "noise": noise,
        "slope": calibration_slope(event, risk[:, -1], cohort.weight[rows]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--folds", type=int, default=2, help="how many of each seed's five to run")
    parser.add_argument("--cache", type=Path, help="keeps the peers' results between runs")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    cached = Memory(options.cache, verbose=0).cache(held_out_risks)
    splits = [(seed, fold) for seed in range(SEEDS) for fold in range(options.folds)]
    rows = []
    with Parallel(options.jobs) as parallel:
        for name in cohorts.NAMES:
            results = {
                method: parallel(
                    delayed(held_out_risks if method == "pdrisk" else cached)(
                        method, name, options.folder, *split
                    )
                    for split in splits
                )
                for method in ("pdrisk", *PEERS)
            }
            rows.append(summarise(name, options.folder, results))
    table = pd.DataFrame(rows).sort_values(["half", "cohort"])
    print(table.to_string(index=False, float_format="%.3f"))
    for half, part in [*table.groupby("half"), ("all", table)]:
        means = part[["pdrisk", *PEERS, "gap"]].mean().round(4).to_dict()
        slope = part[part["pdrisk"] < SEPARABLE]["slope"].median()
        behind = part[-part["gap"] > np.maximum(0.02, part["noise"])]["cohort"].tolist()
        print(f"{half}: {means}; median slope {slope:.2f}; clearly behind on {behind}")


if __name__ == "__main__":
    # By its module's name, so that worker processes and the cache can find its functions.
    from benchmarks import accuracy

    accuracy.main()
