"""New patients' risks: a row for each of the file's, or ranked from the highest down."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdrisk.cohort.history import latest_rows
from pdrisk.cohort.patients import Patients
from pdrisk.evaluate.thresholds import BAND_NAMES, DecisionRule, band_of
from pdrisk.intake.matching import MatchedPatients
from pdrisk.record.clock import Horizon
from pdrisk.support.arrays import Floats
from pdrisk.support.parallel import default_jobs
from pdrisk.training.risk_model import RiskModel


def risk_table(
    model: RiskModel,
    matched: MatchedPatients,
    rule: DecisionRule,
    horizons: Sequence[Horizon] | None = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """One row for each row of the file. With several `horizons`, by default its own, a risk at each."""
    event, horizons = rule.event, model.schema.horizons if horizons is None else horizons
    several = {}
    if len(horizons) > 1:
        curves = model.curves(matched.patients, np.array([one.length for one in horizons]))
        several = {f"risk_at_{one.span}": curves[:, place, 0] for place, one in enumerate(horizons)}
    risks = model.predict(matched.patients, default_jobs())
    risk = judged = risks.risk[:, event]
    if model.at_rule_horizon is not model:
        judged = model.at_rule_horizon.predict(matched.patients).risk[:, event]
    table = pd.DataFrame(
        {
            "row": matched.patients.row,
            **time_column(matched.patients, bool(model.schema.spec.every)),
            "risk": risk,
            "score": risks.score[:, event],
            **class_columns(model.schema.classes, risks.risk),
            **several,
            "band": np.array(BAND_NAMES)[band_of(judged, rule.bands)],
            "flagged": (
                judged >= rule.threshold if threshold is None else risk >= threshold
            ).astype(int),
            "patient": matched.patients.label,
            "note": matched.notes,
        }
    )
    if matched.withheld.any():
        figures = table.columns.difference(["row", "time", "patient", "note"])
        table = table.astype({"flagged": "Int64"})
        table.loc[matched.withheld, figures] = None
    return table


def time_column(patients: Patients, wanted: bool = True) -> dict[str, Any]:
    """When each prediction is made."""
    if not wanted or patients.time is None:
        return {}
    days = pd.to_datetime(np.floor(patients.time), unit="D") if patients.clock.dated else None
    return {"time": patients.time if days is None else days.strftime("%Y-%m-%d")}


def class_columns(classes: tuple[str, ...], risk: Floats) -> dict[str, Floats]:
    return {
        f"risk_{name}": one for name, one in zip(classes, risk.T, strict=True) if len(classes) > 2
    }


_FIRST = ("rank", "patient", "episode", "risk", "band", "flagged", "main_reasons", "note")


def worklist(
    model: RiskModel,
    matched: MatchedPatients,
    decision_rule: DecisionRule,
    every_episode: bool = False,
) -> pd.DataFrame:
    """Indexed by position in `matched`. A patient is listed at their latest row, unless they have left."""
    rows = risk_table(model, matched, decision_rule)
    if model.schema.schedule.repeats:
        rows = rows.drop(columns="time", errors="ignore").assign(
            episode=time_column(matched.patients)["time"]
        )
        if not every_episode:
            rows = rows.iloc[np.sort(latest_rows(matched.patients))]
    rows = rows[~matched.left[rows.index]]
    rows = rows.drop(columns="score").sort_values("risk", ascending=False, kind="stable")
    rows = rows.assign(rank=np.arange(1, len(rows) + 1), main_reasons="")
    return rows[list(dict.fromkeys([*(name for name in _FIRST if name in rows), *rows]))]
