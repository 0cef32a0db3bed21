"""The screen for columns that tell of a patient's later rows."""

import numpy as np
import pandas as pd

from pdrisk.arrays import Floats, Ints
from pdrisk.cohort.association import rank_correlations
from pdrisk.cohort.patients import Patients

_SAME = 0.97
_FEWEST_REPEATED = 5  # patients with several rows


def tell_the_future(sample: Patients, patients: Patients, rows: Ints) -> dict[str, str]:
    """The future is worked out from all of `patients`, whose `rows` are those of `sample`."""
    if (np.bincount(patients.group) > 1).sum() < _FEWEST_REPEATED:
        return {}
    values = sample.values
    checks = [(what, values, fact) for what, fact in _futures(patients).items()]
    if patients.time is not None:
        wait = _next_time(patients) - patients.time
        checks += [
            ("when the next episode comes", values, wait),
            ("when the next episode comes", values - patients.time[rows, None], wait),
            ("whether another episode follows", np.isnan(values) * 1.0, np.isnan(wait) * 1.0),
        ]
    reasons: dict[str, str] = {}
    for what, columns, fact in checks:
        for place in np.flatnonzero(np.abs(rank_correlations(columns, fact[rows])) >= _SAME):
            reason = f"It tells {what}, which is not known at the time of the prediction."
            reasons.setdefault(sample.variables[place].name, reason)
    return reasons


def _futures(patients: Patients) -> dict[str, Floats]:
    total = np.bincount(patients.group)[patients.group] * 1.0
    futures = {
        "how many rows the patient has in the end": total,
        "whether the patient ever has a second row": np.minimum(total, 2),
    }
    if patients.time is None:
        return futures
    times = pd.Series(patients.time).groupby(patients.group)
    later = total - times.rank(method="max").to_numpy()
    return futures | {
        "how many episodes are still to come": later,
        "whether another episode follows": np.minimum(later, 1),
        "when the patient's last episode comes": times.transform("max").to_numpy(),
    }


def _next_time(patients: Patients) -> Floats:
    episodes = pd.DataFrame({"group": patients.group, "time": patients.time})
    days = episodes.drop_duplicates().sort_values(["group", "time"])
    days["next"] = days.groupby("group")["time"].shift(-1)
    return episodes.merge(days, how="left")["next"].to_numpy()
