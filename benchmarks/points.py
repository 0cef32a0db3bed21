"""The points score's held-out AUC against logistic regression's and FasterRisk's, on the same folds.

python -m benchmarks.points FOLDER_OF_PUBLIC_FILES [--fasterrisk PYTHON] [--cut-offs]

FasterRisk pins old libraries, so it runs under the Python of an environment of its own. Its terms
are marks at a number's deciles or a category's levels. It gets as many as our score has variables
or, under --cut-offs, as ours has cut-offs, which takes it minutes a fit.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import cohorts
from benchmarks.timing import timed
from pdrisk.evaluate.discrimination import auc
from pdrisk.explain.formula import Formula
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import outer_splits

FASTERRISK = """
import sys, time, numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer
given, started = np.load(sys.argv[1]), time.perf_counter()
search = RiskScoreOptimizer(given["train"], given["sign"], int(given["terms"]), select_top_m=1)
search.optimize()
np.savez(sys.argv[1], score=given["test"] @ search.get_models(0)[2], seconds=time.perf_counter() - started)
"""


def fasterrisk(python: str, training, held_out, terms: int):
    """The scores, and the seconds. It takes no weights, so censored rows are left out."""
    known = training.weight > 0
    train, test = (
        pd.get_dummies(one.patients.frame()).to_numpy(float) for one in (training, held_out)
    )
    cuts = [
        (column, cut)
        for column in range(train.shape[1])
        for cut in np.unique(np.nanquantile(train[:, column], np.arange(11) / 10, method="lower"))[
            :-1
        ]
    ]
    marks = [
        1.0 * np.column_stack([one[:, k] > cut for k, cut in cuts]) for one in (train[known], test)
    ]
    varies = marks[0].std(axis=0) > 0
    with tempfile.TemporaryDirectory() as folder:
        path, sign = Path(folder, "fold.npz"), 2.0 * training.outcome[known] - 1
        np.savez(
            path,
            train=marks[0][:, varies],
            test=marks[1][:, varies],
            sign=sign,
            terms=min(terms, varies.sum() - 1),
        )
        subprocess.run([python, "-I", "-c", FASTERRISK, path], check=True, capture_output=True)
        with np.load(path) as result:
            return result["score"], float(result["seconds"])


def judge(name: str, fold: int, options: argparse.Namespace) -> dict:
    cohort, row = cohorts.load(name, options.folder), {"cohort": name}
    split = outer_splits(cohort, Recipe(validation="nested"))[fold]
    training, held_out = cohort.take(split.training), cohort.take(split.held_out)
    scores = {}
    for model in ("logistic", "points"):
        recipe = Recipe(model=model)
        with ready_to_train(recipe):
            row["seconds"], fitted = timed(lambda recipe=recipe: fit(training, recipe, fold))
        scores[model] = fitted.predict(held_out.patients).risk[:, 1]
    row["terms"] = sum(
        len(one.terms) if options.cut_offs else 1 for one in Formula.of(fitted).predictors
    )
    if python := options.fasterrisk:
        scores["fasterrisk"], row["its seconds"] = fasterrisk(
            python, training, held_out, row["terms"]
        )
    weight = cohort.weight[split.held_out]
    return row | {key: auc(held_out.outcome == 1, one, weight) for key, one in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fasterrisk", metavar="PYTHON")
    parser.add_argument("--cut-offs", action="store_true")
    parser.add_argument("--cohort", action="append")
    parser.add_argument("--folds", type=int, default=5)
    options = parser.parse_args()
    names = [
        name
        for name in options.cohort or cohorts.NAMES
        if len(cohorts.load(name, options.folder).classes) == 2
    ]
    rows = Parallel(2)(
        delayed(judge)(name, fold, options) for name in names for fold in range(options.folds)
    )
    table = pd.DataFrame(rows).groupby("cohort").mean()
    table.loc["mean"] = table.mean()
    print(table.to_string(float_format="%.4f"))


if __name__ == "__main__":
    # By its module's name, so that worker processes can find its functions.
    from benchmarks import points

    points.main()
