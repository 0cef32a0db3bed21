import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from pdrisk.evaluate.performance import summarise
from pdrisk.evaluate.predictions import Predictions
from pdrisk.evaluate.thresholds import youden_threshold
from tests.evaluate.samples import DEGENERATE, as_predictions, rows, simulated
from tests.made_up import linear_cohort

pytestmark = pytest.mark.filterwarnings("error")


def summary_of(risks, baseline=None, youden=0.3, by_fold=(0.3,) * 5):
    return summarise(
        as_predictions(risks),
        {"logistic": as_predictions(baseline)} if baseline else {},
        _with_classes("no", "yes"),
        np.array([1 - youden, youden]),
        np.column_stack([np.zeros(5), by_fold]),
    )


def _with_classes(*classes):
    return replace(linear_cohort(10, 2), classes=classes)


@pytest.mark.parametrize("risks", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_rows_give_strict_json_with_ordered_intervals(risks):
    youden = youden_threshold(risks.event, risks.risk, risks.weight)
    summary = summary_of(risks, replace(risks, risk=risks.risk / 2), youden)
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    for name in (key.removesuffix("_low") for key in summary if key.endswith("_low")):
        if summary[f"{name}_low"] is not None:
            assert summary[f"{name}_low"] <= summary[name] <= summary[f"{name}_high"], name


def test_row_order_changes_nothing():
    risks = simulated(censored=True)
    first, second = summary_of(risks), summary_of(risks.take(np.arange(600)[::-1]))
    for summary in (first, second):
        summary.pop("expected_in_new_patients")
    assert first == pytest.approx(second)


def test_each_fold_is_judged_by_its_own_threshold():
    risks = rows([1] * 5 + [0] * 5, [0.4] * 5 + [0.2] * 5)
    summary = summary_of(risks, by_fold=(0.1, 0.3, 0.3, 0.5, 0.5))
    assert (summary["sensitivity_at_youden"], summary["sensitivity_at_half"]) == (1, 0)
    expected = summary["expected_in_new_patients"]
    assert (expected["sensitivity"], expected["specificity"]) == (0.6, 0.8)


def test_three_classes_get_a_macro_average_and_a_block_each():
    rng, index = np.random.default_rng(0), np.arange(400)
    outcome = rng.integers(3, size=400)
    risk, worse = (
        softmax(rng.normal(size=(400, 3)) + np.eye(3)[outcome] * gap, axis=1)
        for gap in ([2, 1, 0.5], 0.3)
    )
    model = Predictions(index, outcome, risk, risk, np.ones(400), index, index % 2)
    cuts = np.array([0.2, 0.3, 0.4])
    summary = summarise(
        model,
        {"logistic": replace(model, risk=worse)},
        _with_classes("a", "b", "c"),
        cuts,
        np.stack([cuts] * 2),
    )
    assert summary["auc"] == pytest.approx(roc_auc_score(outcome, risk, multi_class="ovr"))
    assert summary["auc_low"] < summary["auc"] < summary["auc_high"]
    assert summary["auc_difference"] == pytest.approx(summary["auc"] - summary["logistic"]["auc"])
    assert [block["youden_threshold"] for block in summary["classes"].values()] == [0.2, 0.3, 0.4]
    last = summary["classes"]["c"]
    assert last["auc"] == pytest.approx(roc_auc_score(outcome == 2, risk[:, 2]))
    assert last["logistic"]["auc"] == pytest.approx(roc_auc_score(outcome == 2, worse[:, 2]))
    assert summary["brier"] == last["brier"]
