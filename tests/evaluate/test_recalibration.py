from dataclasses import replace

import numpy as np
import pytest

from pdrisk.errors import InputError
from pdrisk.evaluate.performance import quality
from pdrisk.evaluate.recalibration import cross_recalibrated, fit_recalibration
from tests.evaluate.samples import DEGENERATE, simulated


def test_another_hospitals_risks_are_put_right():
    risks = simulated(5000, slope=0.5, shift=1, censored=True)
    line, after = fit_recalibration(risks), quality(cross_recalibrated(risks))
    assert (line.intercept, line.slope) == pytest.approx((-1, 0.5), abs=0.1)
    assert after.calibration_slope.value == pytest.approx(1, abs=0.03)
    assert after.observed_expected.value == pytest.approx(1, abs=0.03)


def test_no_row_of_a_patient_fits_that_patients_line():
    risks = replace(simulated(300), group=np.arange(300) // 3)
    own = risks.group == risks.group[np.argmax(risks.event)]
    heavier = replace(risks, weight=np.where(own, 50.0, 1.0))
    before, after = cross_recalibrated(risks).risk, cross_recalibrated(heavier).risk
    assert np.array_equal(before[own], after[own])
    assert not np.allclose(before, after)


@pytest.mark.parametrize(
    "name", ["separable", "certain", "certainly wrong", "constant", "all zero"]
)
def test_the_slope_stays_positive_and_finite(name):
    risks = DEGENERATE[name]
    line = fit_recalibration(risks)
    assert 0 < line.slope < 10
    assert line.apply(risks.risk).mean() == pytest.approx(0.5, abs=0.01)


def test_too_few_events_are_refused():
    with pytest.raises(InputError, match="with the event, and this cohort has 1"):
        cross_recalibrated(DEGENERATE["one event"])
