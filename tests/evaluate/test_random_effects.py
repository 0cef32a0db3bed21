import numpy as np
import pytest
from scipy.special import expit

from pdrisk.evaluate.intervals import Estimate, Z
from pdrisk.evaluate.random_effects import random_effects

# The BCG vaccine trials' log risk ratios and their variances (Colditz and others, 1994).
RATIOS = [
    -0.8893,
    -1.5854,
    -1.3481,
    -1.4416,
    -0.2175,
    -0.7861,
    -1.6209,
    0.012,
    -0.4694,
    -1.3713,
    -0.3394,
    0.4459,
    -0.0173,
]
VARIANCES = [
    0.3256,
    0.1946,
    0.4154,
    0.02,
    0.0512,
    0.0069,
    0.223,
    0.004,
    0.0564,
    0.073,
    0.0124,
    0.5325,
    0.0714,
]


@pytest.mark.parametrize(
    ("name", "scale"), [("calibration_slope", float), ("observed_expected", np.exp), ("auc", expit)]
)
def test_it_gives_the_published_answer_on_each_scale(name, scale):
    """metafor's REML gives a mean of -0.7145, from -1.1084 to -0.3206."""
    figures = [
        Estimate(*(scale(value + way * Z * np.sqrt(variance)) for way in (0, -1, 1)))
        for value, variance in zip(RATIOS, VARIANCES, strict=True)
    ]
    mean = random_effects(name, [*figures, Estimate()])
    published = [scale(one) for one in (-0.7145, -1.1084, -0.3206)]
    assert [mean.value, mean.low, mean.high] == pytest.approx(published, abs=0.001)


def test_one_unit_has_no_summary():
    assert np.isnan(random_effects("auc", [Estimate(0.7, 0.6, 0.8)]).value)
