"""New patients from the highest risk down, with the main reasons for those at the top."""

import numpy as np
import pandas as pd

from pdrisk.arrays import Ints
from pdrisk.cohort.matching import Matched
from pdrisk.cohort.patients import Patients
from pdrisk.explain.account import Account
from pdrisk.explain.assessment import Yardstick
from pdrisk.explain.case import latest_rows
from pdrisk.explain.shapley import Explainer
from pdrisk.explain.tables import risk_table
from pdrisk.progress import Progress, silent
from pdrisk.study.risk_model import RiskModel

MOST_EXPLAINED = 300
MOST_VALUES = 40_000  # patients x variables that are explained in a few seconds
_FIRST = ("rank", "patient", "episode", "risk", "band", "flagged", "main_reasons", "note")


def worklist(
    model: RiskModel, matched: Matched, yardstick: Yardstick, every_episode: bool = False
) -> pd.DataFrame:
    """Indexed by position in `matched`. A patient with episodes is listed at their latest."""
    rows = risk_table(model, matched, yardstick.event, yardstick.threshold, yardstick.bands)
    if model.cohort.episodic:
        time = matched.patients.time
        rows["episode"] = (
            pd.to_datetime(time, unit="D").strftime("%Y-%m-%d") if matched.dated else time
        )
        if not every_episode:
            rows = rows.iloc[np.sort(latest_rows(matched.patients))]
    rows = rows.drop(columns="score").sort_values("risk", ascending=False, kind="stable")
    rows = rows.assign(rank=np.arange(1, len(rows) + 1), main_reasons="")
    return rows[list(dict.fromkeys([*(name for name in _FIRST if name in rows), *rows]))]


def explained_count(model: RiskModel) -> int:
    """How many rows at the top of a worklist get their reasons."""
    return int(np.clip(MOST_VALUES // len(model.cohort.variables), 20, MOST_EXPLAINED))


def with_reasons(
    rows: pd.DataFrame,
    model: RiskModel,
    patients: Patients,
    event: int,
    progress: Progress = silent,
) -> pd.DataFrame:
    top: Ints = rows.index.to_numpy()[: explained_count(model)]
    theirs = np.flatnonzero(np.isin(patients.group, patients.group[top]))  # an LSTM reads them all
    reasons = Explainer(model, event).reasons(
        patients.take(theirs), np.searchsorted(theirs, top), progress=progress
    )
    texts = [Account.of(reasons, index).in_brief() for index in range(len(top))]
    return rows.assign(main_reasons=texts + [""] * (len(rows) - len(top)))
