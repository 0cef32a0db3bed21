"""Risk over time against scikit-survival's ridge Cox and survival forest, on the same folds.

python -m benchmarks.survival FOLDER_OF_PUBLIC_FILES [--half tuning] [--cache DIR]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed

from benchmarks import cohorts
from pdrisk import api
from pdrisk.evaluate.calibration import calibration_slope
from pdrisk.evaluate.discrimination import auc
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import outer_splits

PUBLIC = {name: cohorts.PUBLIC[name] for name in ("hd_brazil", "flchain", "mgus2", "pbcseq")} | {
    "heart_failure": {"outcome": "DEATH_EVENT", "follow_up": "time", "horizon": 180}
}
SURVSET = [
    "e1684",
    "cancer",
    "LeukSurv",
    "Melanoma",
    "rdata",
    "vlbw",
    "grace",
    "dataDIVAT1",
    "uis",
    "follic",
    "ova",
    "Aids2",
    "Framingham",
    "hepatoCellular",
]
NAMES = sorted([*PUBLIC, *SURVSET], key=str.lower)
# Fixed before any tuning: every other name. The defaults were never adjusted to the rest.
TUNING_HALF = NAMES[::2]
PEERS = ("cox", "forest")
EVENTS_BY_HORIZON = (0.25, 0.75)  # the share of the events that have come by each


def load(name: str, folder: Path):
    if name in PUBLIC:
        table, roles = folder / f"{name}.csv", PUBLIC[name]
    else:
        from SurvSet.data import SurvLoader

        table = SurvLoader().load_dataset(name)["df"].drop(columns="pid")
        categories = {column: "category" for column in table if column.startswith("fac_")}
        roles = {"outcome": "event", "follow_up": "time", "kinds": categories}
        roles |= {"event": "1", "competing": ["2"] * (2 in table["event"].values)}
        roles["horizon"] = float(table["time"].median())
    follow_up = api.read_cohort(table, **roles).follow_up
    horizons = np.quantile(follow_up.duration[follow_up.event], EVENTS_BY_HORIZON)
    return api.read_cohort(table, **roles | {"horizon": [f"{one:.4g}" for one in horizons[::-1]]})


def peer_risks(name: str, training, held_out, seed: int):
    """One model for each cause, joined into the event's cumulative incidence."""
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    train, test = (
        pd.get_dummies(one.patients.frame()).to_numpy(float) for one in (training, held_out)
    )
    prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(train)
    train, test = prepare.transform(train), prepare.transform(test)
    follow_up, horizons = training.follow_up, [one.length for one in training.horizons]
    # The forest keeps a curve in every node, so times are rounded up to a hundred.
    grid = np.unique([*np.quantile(follow_up.duration, np.linspace(0, 1, 101)), *horizons])
    time = follow_up.duration if name == "cox" else grid[np.searchsorted(grid, follow_up.duration)]
    hazards = []
    for ended in filter(np.any, (follow_up.event, follow_up.competing)):
        target = Surv.from_arrays(ended, time)
        if name == "cox":
            folds = KFold(3, shuffle=True, random_state=seed)
            search = GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [1, 10, 100]}, cv=folds)
            model = search.fit(train, target).best_estimator_
        else:
            model = RandomSurvivalForest(min_samples_leaf=10, random_state=seed).fit(train, target)
        by_then = model.predict_cumulative_hazard_function(test, return_array=True)
        by_then = by_then[:, np.searchsorted(model.unique_times_, grid, "right") - 1]
        hazards.append(np.diff(by_then, axis=1, prepend=0))
    either = sum(hazards) + 1e-12
    ending = np.exp(either - either.cumsum(axis=1)) * -np.expm1(-either)
    return (hazards[0] / either * ending).cumsum(axis=1)[:, np.searchsorted(grid, horizons)]


def held_out_risks(method: str, name: str, folder: Path, seed: int):
    """(rows, horizons), each from the fold that held it out."""
    cohort = load(name, folder)
    recipe = Recipe(seed=seed, validation="nested", model="blend" if method in PEERS else method)
    risks = np.zeros((len(cohort), len(cohort.horizons)))
    with ready_to_train(recipe):
        for fold, split in enumerate(outer_splits(cohort, recipe)):
            training, held_out = cohort.take(split.training), cohort.take(split.held_out)
            if method in PEERS:
                risks[split.held_out] = peer_risks(method, training, held_out, seed)
            else:
                times = np.array([one.length for one in cohort.horizons])
                model = fit(training, recipe, fold)
                risks[split.held_out] = model.curves(held_out.patients, times, as_then=True)[..., 0]
    return risks


def summarise(name: str, folder: Path, risks: dict[str, list]) -> list[dict]:
    cohort, rows = load(name, folder), []
    for place, when in enumerate(("late", "early")):
        by_then = cohort.at(cohort.horizons[place].length)
        event, weight = by_then.outcome == 1, by_then.weight
        areas = {
            method: np.mean([auc(event, one[:, place], weight) for one in seeds])
            for method, seeds in risks.items()
        }
        slopes = [calibration_slope(event, one[:, place], weight) for one in risks["blend"]]
        half = "tuning" if name in TUNING_HALF else "untouched"
        better = max(areas[peer] for peer in PEERS)
        rows.append(
            {"half": half, "cohort": name, "when": when, **areas, "better": better}
            | {"slope": np.mean(slopes)}
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=("tuning", "untouched"))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--cache", type=Path, help="keeps the peers' results between runs")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    cached = Memory(options.cache, verbose=0).cache(held_out_risks)
    names = {"tuning": TUNING_HALF, "untouched": NAMES[1::2], None: NAMES}[options.half]
    methods, seeds = ("blend", *PEERS), range(options.seeds)
    results = Parallel(options.jobs, return_as="generator")(
        delayed(cached if method in PEERS else held_out_risks)(method, name, options.folder, seed)
        for name in names
        for method in methods
        for seed in seeds
    )
    rows = []
    for name in names:
        risks = {method: [next(results) for _ in seeds] for method in methods}
        rows += summarise(name, options.folder, risks)
    table = pd.DataFrame(rows).sort_values(["half", "cohort", "when"])
    print(table.to_string(index=False, float_format="%.3f"))
    for label, part in [*table.groupby("half"), *table.groupby("when"), ("all", table)]:
        means = part[[*methods, "better"]].mean().round(4).to_dict()
        print(f"{label}: {means}; median slope {part['slope'].median():.2f}")


if __name__ == "__main__":
    # By its module's name, so that worker processes and the cache can find its functions.
    from benchmarks import survival

    survival.main()
