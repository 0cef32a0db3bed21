"""How often a patient's 95% interval holds their true risk, in simulation.

python -m benchmarks.coverage [--repeats N]
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

from pdrisk import api
from pdrisk.training.fit import Fit, fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.recipe import Recipe


def cardio(patients, variables):
    def make(seed):
        demo = api.demo("pd-cardio", patients, variables, seed)
        cohort = api.read_cohort(demo.export(), spec=demo.export_spec, real={"Age (years)": ["99"]})
        return cohort, demo.true_risk[cohort.patients.row]

    return make


def repeated(patients):
    def make(seed):
        demo = api.demo("pd-unit", patients, seed=seed)
        cohort = api.read_cohort(demo.export(), spec=demo.spec)
        return cohort, demo.true_risk

    return make


def measurements(rng, patients, variables):
    """Correlated, and only the first four matter. Gives them, and the true score."""
    values = rng.normal(size=(patients, variables)) + 0.5 * rng.normal(size=(patients, 1))
    return pd.DataFrame(values).add_prefix("x"), values[:, :4] @ [0.5, -0.4, 0.3, 0.2]


def logistic(patients, variables):
    def make(seed):
        rng = np.random.default_rng(seed)
        table, score = measurements(rng, patients, variables)
        truth = expit(1.5 * score - 1.2)
        cohort = api.read_cohort(
            table.assign(died=1 * (rng.random(patients) < truth)), outcome="died"
        )
        return cohort, truth[cohort.patients.row]

    return make


def hazards(patients, **question):
    """Exponential times, with a competing event and censoring, so that the true risk is exact."""

    def make(seed):
        rng = np.random.default_rng(seed)
        table, score = measurements(rng, patients, 12)
        event, competing = 0.2 * np.exp(score), 0.1 * np.exp(-0.4 * table["x0"].to_numpy())
        times = rng.exponential(1 / np.array([np.full(patients, 0.15), event, competing]))
        cohort = api.read_cohort(
            table.assign(years=times.min(axis=0), fate=times.argmin(axis=0)),
            outcome="fate",
            event="1",
            competing="2",
            censored="0",
            follow_up="years",
            horizon=1,
            **question,
        )
        truth = event / (event + competing) * -np.expm1(-event - competing)
        return cohort, truth[cohort.patients.row]

    return make


SETTINGS = {
    "yes or no, 300 x 12": (logistic(300, 12), "logistic"),
    "yes or no, 300 x 40": (logistic(300, 40), "logistic"),
    "yes or no, 2,000 x 12": (logistic(2000, 12), "logistic"),
    "hazards, 250 x 12": (hazards(250), "cox"),
    "hazards, 2,000 x 12": (hazards(2000), "cox"),
    "every 3 months, 250 x 12": (hazards(250, every=0.25), "cox"),
    "every 3 months, 1,000 x 12": (hazards(1000, every=0.25), "cox"),
    # No regression has the first demo's true form, and the second's risk depends on what is not recorded.
    "pd-cardio demo, 300 x 12": (cardio(300, 12), "logistic"),
    "pd-cardio demo, 2,000 x 20": (cardio(2000, 20), "logistic"),
    "pd-unit demo, 300": (repeated(300), "cox"),
}


def one_cohort(title, seed, optimizer):
    """Each model is judged on another cohort's patients."""
    make, regression = SETTINGS[title]
    (cohort, _), (new, truth), line = make(2 * seed), make(2 * seed + 1), {"setting": title}
    blend = Recipe(seed=seed, optimizer=optimizer)
    with ready_to_train(blend):
        own = Fit.of(cohort, blend)
        models = {
            "regression": fit(cohort, Recipe(model=regression, seed=seed)),
            "blend": own.alone,
        }
        if len(np.unique(cohort.patients.group)) < 500:
            others = [fit(make(1000 + 3 * seed + k)[0], blend) for k in range(3)]
            models["with three others"] = own.together(others)
    for name, model in models.items():
        patients = in_terms_of(new.patients, model)
        low, high = model.interval(patients, model.predict(patients).risk[:, 1])
        line |= {
            name: np.mean((low <= truth) & (truth <= high)),
            f"{name}, width": np.mean(high - low),
        }
    return line


def in_terms_of(patients, model):
    """Another cohort of a demo may lack a variable or a level."""
    theirs = {one.name: (one, values) for one, values in patients.columns()}
    columns = []
    for variable in model.schema.variables:
        one, values = theirs.get(variable.name, (variable, np.full(len(patients), np.nan)))
        columns.append(one.recoded(values, variable.levels) if variable.levels else values)
    return replace(patients, variables=model.schema.variables, values=np.column_stack(columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--optimizer", default=Recipe().optimizer)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.repeats)
    lines = Parallel(options.jobs)(
        delayed(one_cohort)(title, seed, options.optimizer) for title in SETTINGS for seed in seeds
    )
    print(pd.DataFrame(lines).groupby("setting", sort=False).mean().to_string(float_format="%.3f"))


if __name__ == "__main__":
    from benchmarks import coverage

    coverage.main()
