"""Learning with other units' models: real cohorts dealt into units of 250, and real centres.

python -m benchmarks.together FOLDER_OF_PUBLIC_FILES [--deals N] [--parts dealt centres time]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import cohorts
from benchmarks.accuracy import mean_auc
from pdrisk import api
from pdrisk.training.fit import Fit, fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import assign_folds

UNIT, UNITS = 250, 4
DEALT = ("hd_brazil", "debrecen", "mgus2", "flchain", "triage")
CENTRES = {"hd_brazil": (90, 200), "heart_four_centres": (90, 310)}  # their sizes


def pooled_regression(cohort, seed):
    return fit(cohort, Recipe(seed=seed).baseline("cox" if cohort.follow_up else "logistic"))


def with_outcomes_of(cohort, rows):
    """Each patient gets the outcome of the one at their place in `rows`."""
    return replace(cohort.take(rows), patients=cohort.patients)


def reversed_model(model):
    return replace(model, calibrator=model.calibrator.but(slope=-model.calibrator.slope))


def at_another_level(model, times):
    shift = np.log(times) * model.objective.levels[-1 if model.end is None else 0]
    return replace(model, calibrator=model.calibrator.shifted(shift))


def judged(model, test):
    risk = model.predict(test.patients).risk
    observed = test.class_shares[-1]
    return mean_auc(test, np.arange(len(test)), risk), observed / risk[:, -1].mean()


def one_deal(name, folder, seed, optimizer):
    cohort, rng = cohorts.load(name, folder), np.random.default_rng(seed)
    order, recipe = rng.permutation(len(cohort)), Recipe(seed=seed, optimizer=optimizer)
    dealt, test = order[: UNIT * UNITS], cohort.take(order[UNIT * UNITS :])
    units, lines = [cohort.take(rows) for rows in np.split(dealt, UNITS)], []
    with ready_to_train(recipe):
        fits = [Fit.of(one, recipe) for one in units]
        useless = fit(with_outcomes_of(units[0], rng.permutation(UNIT)), recipe)
        pooled = judged(pooled_regression(cohort.take(dealt), seed), test)[0]
        for place, own in enumerate(fits):
            others = [one.alone for one in fits if one is not own]
            each = {
                "alone": own.alone,
                "together": own.together(others),
                "only reversed": own.together([reversed_model(others[0])]),
                "also reversed": own.together([*others, reversed_model(others[0])]),
                "double": own.together([at_another_level(one, 2) for one in others]),
                "half": own.together([at_another_level(one, 0.5) for one in others]),
            }
            if place:
                each |= {
                    "only useless": own.together([useless]),
                    "also useless": own.together([*others, useless]),
                }
            figures = {title: judged(model, test) for title, model in each.items()}
            lines.append(
                {"cohort": name, "pooled regression": pooled}
                | {
                    title: auc
                    for title, (auc, _) in figures.items()
                    if title not in ("double", "half")
                }
                | {
                    f"O/E {title}": figures[title][1]
                    for title in ("alone", "together", "double", "half")
                }
            )
    return lines


def one_group_of_centres(name, folder, seed, optimizer):
    """Each centre is tested by five-fold validation on its own patients."""
    cohort, rng, (least, most) = (
        cohorts.load(name, folder),
        np.random.default_rng(seed),
        CENTRES[name],
    )
    each = [np.flatnonzero(cohort.centre == one) for one in np.unique(cohort.centre)]
    each = [
        one
        for one in each
        if least <= len(one) <= most and cohort.take(one).patients_by_class.min() >= 20
    ]
    each, lines = [each[k] for k in rng.permutation(len(each))[:UNITS]], []
    recipe = Recipe(seed=seed, optimizer=optimizer)
    with ready_to_train(recipe):
        models = [fit(cohort.take(rows), recipe) for rows in each]
        for place, rows in enumerate(each):
            others, elsewhere = (
                models[:place] + models[place + 1 :],
                each[:place] + each[place + 1 :],
            )
            folds, local = assign_folds(cohort.take(rows), 5, rng), cohort.take(rows)
            areas = []
            for fold in range(5):
                own, test = (
                    Fit.of(local.take(np.flatnonzero(folds != fold)), recipe, fold),
                    local.take(np.flatnonzero(folds == fold)),
                )
                pooled = pooled_regression(
                    cohort.take(np.concatenate([rows[folds != fold], *elsewhere])), seed
                )
                areas.append(
                    [judged(one, test)[0] for one in (own.alone, own.together(others), pooled)]
                )
            titles = ("alone", "together", "pooled regression")
            lines.append(
                {"cohort": name, **dict(zip(titles, np.nanmean(areas, axis=0), strict=True))}
            )
    return lines


def time_with_five(repeats=3):
    """Whole default runs of the synthetic unit, in turn, after one that loads the libraries."""

    def unit(seed):
        demo = api.demo("pd-unit", UNIT, seed=seed)
        return api.read_cohort(demo.export(), spec=demo.spec)

    def seconds(models):
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            api.train(ours, Path(folder) / "run", with_=models)
            return time.perf_counter() - started

    with ready_to_train(Recipe()):
        ours, others = unit(0), [fit(unit(seed), Recipe()) for seed in range(1, 6)]
    seconds(None)
    alone, five = np.median([[seconds(None), seconds(others)] for _ in range(repeats)], axis=0)
    print(f"Alone {alone:.1f} s, with five models {five:.1f} s: {five / alone:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--deals", type=int, default=4)
    parser.add_argument("--parts", nargs="+", default=["dealt", "centres", "time"])
    parser.add_argument("--optimizer", default=Recipe().optimizer)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    for part in options.parts:
        if part == "time":
            time_with_five()
            continue
        work, names = (one_deal, DEALT) if part == "dealt" else (one_group_of_centres, CENTRES)
        deals = Parallel(options.jobs)(
            delayed(work)(name, options.folder, seed, options.optimizer)
            for name in names
            for seed in range(options.deals if part == "dealt" else -(-options.deals // 2))
        )
        table = pd.DataFrame([line for lines in deals for line in lines])
        for title in table.filter(regex="^(only|also) "):  # what it costs
            table[title] = table["alone" if title.startswith("only") else "together"] - table[title]
        table = table.groupby("cohort").mean()
        table.loc["mean"] = table.mean()
        print(table.T.to_string(float_format="%.4f"), flush=True)


if __name__ == "__main__":
    from benchmarks import together

    together.main()
