"""Nearest neighbours."""

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.similarity import Neighbours
from pdrisk.search.space import Real, Settings


def _fit(sample: Sample, settings: Settings) -> Neighbours:
    votes = np.eye(sample.classes)[sample.outcome] * sample.weight[:, None]
    return Neighbours(
        rows=sample.scaled,
        scale=sample.scale,
        votes=votes.astype(np.float32),
        count=min(round(settings["neighbours"]), len(votes)),
    )


FAMILY = Family(
    "Nearest neighbours",
    "Looks at how the most similar patients fared. It holds their rows, so it cannot be exported.",
    {"neighbours": Real(3, 200, default=25, log=True)},
    one_by_one(_fit, most_rows=6000),
    exportable=False,
)
