"""Patients who die or transfer at known rates."""

import numpy as np
import pandas as pd

from pdrisk import api

ROLES = {"outcome": "Status", "follow_up": "Years", "patient": "ID", "horizon": ["2y", "1y"]}
_TRANSPLANT, _GRID = 0.08, np.linspace(0, 6, 1201)


def leavers(size, seed=0, apart=1.0, noise=3, deaths=1.0):
    """A table, and a function that gives the true (death, transfer) risks by a time.

    If `apart`, age brings death, leaks bring transfer, and transfer comes early.
    """
    rng = np.random.default_rng(seed)
    age, leak, *others = rng.normal(size=(2 + noise, size))
    shared, own = 0.4 * (age + leak), 0.5 * apart * (age - leak)
    late = 0.3 * apart * (_GRID - 1.5)
    death = deaths * 0.13 * np.exp((shared + own)[:, None] + late)
    transfer = 0.1 * np.exp((shared - own)[:, None] - late)
    hazards = np.array([death, transfer, np.full_like(death, _TRANSPLANT)]) * _GRID[1]
    free = np.exp(hazards.sum(axis=0) / 2 - hazards.sum(axis=0).cumsum(axis=1))
    times = _GRID[-1] * (hazards.cumsum(axis=2) < rng.exponential(size=(3, size, 1))).mean(axis=2)
    times = np.vstack([times, rng.uniform(1, 5.9, size)])
    status = np.array(["Died", "Transfer to HD", "Transplant", "Still on PD"])[times.argmin(axis=0)]
    columns = {"ID": [f"P{seed}-{k}" for k in range(size)], "Age": 60 + 10 * age, "Leak": leak}
    columns |= {f"Noise {k}": one for k, one in enumerate(others)}
    frame = pd.DataFrame(columns | {"Years": times.min(axis=0) + 0.002, "Status": status})

    def truth(time, since=0):
        within = (since <= _GRID) & (since + time > _GRID)
        return (hazards * free)[:2, :, within].sum(axis=2) / free[:, within.argmax()]

    return frame, truth


def cohort_of(frame, **roles):
    event = sorted({*frame["Status"]} - {"Transplant", "Still on PD"})
    return api.read_cohort(frame, **ROLES | {"event": event, "competing": "Transplant"} | roles)
