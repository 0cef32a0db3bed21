import numpy as np
import pandas as pd
import pytest

from pdrisk.cohort.survival import FollowUp


@pytest.mark.parametrize(("horizon", "aalen_johansen"), [(120, 0.063722), (240, 0.099814)])
def test_weighted_event_share_is_the_aalen_johansen_estimate(public_data, horizon, aalen_johansen):
    table = pd.read_csv(public_data / "mgus2.csv")
    months, status = table["months"].to_numpy(float), table["status"].to_numpy()
    follow_up = FollowUp(months, status == "progression", status == "death", horizon)
    share = np.average(follow_up.event & (months <= horizon), weights=follow_up.weights())
    assert share == pytest.approx(aalen_johansen, abs=1e-6)
