"""Nearest neighbours."""

import numpy as np

from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.fitted.similarity import Neighbours
from pdrisk.search.space import Choice, Settings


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
    {"neighbours": Choice((3, 5, 9, 15, 25, 40, 65, 110, 200), default=25)},
    one_by_one(_fit, most_rows=6000),
    exportable=False,
    seconds=(0.001, 0.04),
)
