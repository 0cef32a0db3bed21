"""How often the verdict says that risks are off in some periods: `python -m benchmarks.periods`.

All units are synthetic, and steady but for a trend in hazard of up to 3% a year. To save time, each
is judged on one Cox regression of four variables, in the patients that it was fitted to.
"""

import sys
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from types import SimpleNamespace

import numpy as np

from benchmarks.steady_units import steady_unit
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.record.spec import merged
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.training.fit import fit
from pdrisk.training.recipe import Recipe
from pdrisk.training.validation import predict_rows

SIZES = (60, 200, 600, 2000)  # the limits of the classes that are reported
MISSES = {"half": 0.5, "twice": 2}  # the true odds, in one quarter of the predictions


def unit_run(seed):
    """As much of a run as the check reads. One unit in four is predicted only at the start."""
    size = round(SIZES[0] * (SIZES[-1] / SIZES[0]) ** np.random.default_rng([seed, 1]).random())
    unit = steady_unit(seed, size, 365)
    albumin = unit.bloods[unit.bloods["Test"] == "Albumin"].groupby("Ref")["Result"].first()
    people = unit.people.assign(Albumin=unit.people["Ref"].map(albumin))
    roles = {"file": people, "table": (), "every": "3m" if seed % 4 else None}
    try:
        cohort = unit.cohort(**roles)
    except OpenQuestions as error:  # a steady unit is right as recorded
        cohort = unit.cohort(**roles | merged(one.choices[-1] for one in error.questions))
    model = fit(cohort, Recipe(model="cox", optimizer="none"))
    return SimpleNamespace(
        cohort=cohort,
        predictions=predict_rows(cohort, [model], [np.arange(len(cohort))], as_then=True),
        model=replace(model, drift=None),
        baseline=None,
        is_baseline=True,
        baseline_model="cox",
    )


def unit_runs(first_seed):
    """Passes over a unit with too few events to train on."""
    for seed in count(first_seed):
        with suppress(InputError):
            yield unit_run(seed)


def is_off(run, odds=1, quarter=0):
    """With the odds of that quarter's risks multiplied."""
    evaluation, time = RunEvaluation(run, 1), run.cohort.patients.time
    low, high = np.quantile(time, [quarter / 4, (quarter + 1) / 4])
    factor, risk = np.where((low <= time) & (time <= high), odds, 1), evaluation.risks.risk
    evaluation.risks = replace(evaluation.risks, risk=factor * risk / (1 - risk + factor * risk))
    evaluation.metrics = None  # their bootstrap is slow, and plays no part
    return bool(evaluation.verdict.uneven)


def report(runs):
    sizes, found = [], []
    for number, run in enumerate(runs):
        sizes.append(run.cohort.findings.patients)
        found.append([is_off(run, odds, number // 4 % 4) for odds in (1, *MISSES.values())])
    place, found = np.digitize(sizes, SIZES[1:-1]), np.array(found)
    groups = {f"{SIZES[k]} to {SIZES[k + 1]}": place == k for k in range(len(SIZES) - 1)}
    for name, rows in (groups | {"All": place >= 0}).items():
        alarms, *misses = found[rows].sum(axis=0)
        each = [
            f"{times / rows.sum():.0%} at {odds} the odds"
            for odds, times in zip(MISSES, misses, strict=True)
        ]
        print(f"{name:12} {alarms} false alarms in {rows.sum()}; found {' and '.join(each)}")


if __name__ == "__main__":
    first_seed = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    report(islice(unit_runs(first_seed), 200))
