"""New patients' risks, as the table that the command line and the dashboard hand out."""

import numpy as np
import pandas as pd

from pdrisk.arrays import Floats
from pdrisk.cohort.matching import Matched
from pdrisk.evaluate.bands import BAND_NAMES, band_of
from pdrisk.parallel import default_jobs
from pdrisk.study.risk_model import RiskModel


def risk_table(
    model: RiskModel,
    matched: Matched,
    event: int = -1,
    threshold: float | None = None,
    bands: tuple[float, float] | None = None,
) -> pd.DataFrame:
    """One row for each row of the file. The threshold and bands default to the model's own."""
    risks = model.predict(matched.patients, default_jobs())
    risk = risks.risk[:, event]
    return pd.DataFrame(
        {
            "row": matched.patients.row,
            "risk": risk,
            "score": risks.score[:, event],
            **class_columns(model.cohort.classes, risks.risk),
            "band": np.array(BAND_NAMES)[
                band_of(risk, bands or tuple(model.cut_offs.bands[event]))
            ],
            "flagged": (
                risk >= (model.threshold(event) if threshold is None else threshold)
            ).astype(int),
            "patient": matched.patients.label,
            "note": matched.notes,
        }
    )


def class_columns(classes: tuple[str, ...], risk: Floats) -> dict[str, Floats]:
    return {
        f"risk_{name}": one for name, one in zip(classes, risk.T, strict=True) if len(classes) > 2
    }
