import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pdrisk.evaluate.subgroups import NOT_RECORDED, POOLED, by_fold, by_group
from tests.evaluate.samples import rows, simulated

pytestmark = pytest.mark.filterwarnings("error")


def test_small_levels_are_marked_and_tiny_ones_pooled():
    risks = simulated(300)
    centres = np.repeat(np.array(["B", "A", "Mrs X", "Mr Y", None], object), [270, 20, 1, 1, 8])
    groups = by_group(risks, centres)
    assert [(group.name, group.patients, group.too_small) for group in groups] == [
        ("A", 20, True),
        ("B", 270, False),
        (POOLED, 2, True),
        (NOT_RECORDED, 8, True),
    ]
    assert groups[1].auc.value == pytest.approx(roc_auc_score(risks.event[:270], risks.risk[:270]))
    assert np.isnan(groups[2].mean_risk.value)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (np.linspace(20, 80, 90), ["Under 40", "40 to under 60", "60 or more"]),
        (np.r_[np.zeros(70), np.arange(1, 21) * 50], ["Under 50", "50 or more"]),
        (np.tile([0, 1, np.nan], 30), ["0", "1", NOT_RECORDED]),
        (np.full(90, np.nan), [NOT_RECORDED]),
    ],
)
def test_numbers_are_cut_at_round_thirds(values, names):
    groups = by_group(simulated(90), values)
    assert [group.name for group in groups] == names
    assert sum(group.patients for group in groups) == 90


def test_a_wholly_censored_group_has_only_a_mean_risk():
    (group,) = by_group(rows(np.zeros(20), np.full(20, 0.2), np.zeros(20)), np.zeros(20))
    assert np.isnan([group.auc.value, group.observed_risk.value]).all()
    assert group.mean_risk.value == pytest.approx(0.2)


def test_folds_count_from_one():
    assert [group.name for group in by_fold(simulated(100))] == [f"Fold {n}" for n in range(1, 6)]
