"""Small runs on a cohort with awkward names, rare levels and a cell that must not be repeated."""

import numpy as np
import pandas as pd
from scipy.special import expit

from pdrisk import api

FORMULA, IMAGE, TAG = "=1+1", "![x](y)", "<b>"
SCRIPT = "</script><i>"
RARE_LEVEL, TINY_CENTRE, ODD_POTASSIUM = "Fabry disease", "Dr Quill's ward", 47.25


def odd_table(seed=0, patients=300):
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=patients)
    table = pd.DataFrame(
        {
            "Patient ID": [f"NHS-{7000 + number}" for number in range(patients)],
            FORMULA: marker.round(5),
            SCRIPT: rng.normal(size=patients).round(5),
            "Sex": rng.choice([IMAGE, TAG], patients),
            "Cause": rng.choice(["diabetes", "pressure", "cysts"], patients, p=[0.5, 0.3, 0.2]),
            "Potassium (mmol/L)": rng.normal(4.4, 0.5, patients).round(1),
            "Centre": rng.choice(["North", "South", "East"], patients, p=[0.4, 0.4, 0.2]),
            IMAGE: np.where(rng.random(patients) < expit(1.5 * marker - 0.5), TAG, "well"),
        }
    )
    table.loc[:1, "Cause"] = RARE_LEVEL
    table.loc[2:7, ["Centre", IMAGE]] = TINY_CENTRE, "well"
    table.loc[2, IMAGE] = TAG
    table.loc[9, "Potassium (mmol/L)"] = ODD_POTASSIUM
    return table


def odd_run(folder, table=None, **choices):
    table = odd_table() if table is None else table
    centre = "Centre" if "Centre" in table else None
    cohort = api.read_cohort(table, outcome=IMAGE, event=TAG, centre=centre)
    return api.train(cohort, folder, **{"model": "logistic", "optimizer": "none"} | choices, jobs=1)


def elsewhere(run, folder, **options):
    """The model at a hospital where the marker is one standard deviation higher."""
    table = odd_table(seed=1)
    table[FORMULA] += 1
    return api.validate(run, table, folder, **options)


def with_two_events(run, folder):
    """The fewest that a model may be validated on."""
    table = odd_table(seed=1, patients=60)
    return api.validate(run, table.drop(table.index[table[IMAGE] == TAG][2:]), folder)
