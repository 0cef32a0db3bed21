"""A cohort with odd names, gaps, a skewed value and a competing event, and its printable models."""

import numpy as np
import pandas as pd

from pdrisk import api

ODD = "=</script><b>$x$ & *y*"


def patients(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    age, crp, kind = (
        rng.integers(25, 90, rows),
        rng.lognormal(1.5, 1, rows).round(1),
        rng.choice(["APD", "CAPD", "<i>"], rows),
    )
    odd = rng.normal(5, 1, rows).round(2)
    hazard = 0.02 * np.exp(
        0.04 * (age - 60) + 0.5 * np.log(crp / 4) + 0.6 * (kind == "CAPD") + 0.5 * (odd - 5)
    )
    times = np.array(
        [rng.uniform(6, 70, rows), rng.exponential(1 / hazard), rng.exponential(100, rows)]
    )
    return pd.DataFrame(
        {
            "Patient ID": [f"SECRET{row:04}" for row in range(rows)],
            "Age": age,
            "CRP": np.where(rng.random(rows) < 0.15, np.nan, crp),
            "Modality": kind,
            ODD: odd,
            "Noise": rng.normal(size=rows).round(2),
            "Months": times.min(axis=0).round(2),
            "Status": np.array(["alive", "died", "transplant"])[times.argmin(axis=0)],
        }
    )


def trained(folder, model, competing=("transplant",), **choices):
    roles = {"outcome": "Status", "event": "died", "follow_up": "Months", "horizon": [24, 12]}
    cohort = api.read_cohort(patients(), competing=competing, **roles)
    return api.train(
        cohort,
        folder / "run",
        model=model,
        optimizer="none",
        validation="holdout",
        jobs=1,
        **choices,
    )
