import json

import numpy as np
import pytest

from pdrisk.charts import performance, theme, threshold
from pdrisk.evaluate.calibration import calibration_curve
from pdrisk.evaluate.curves import (
    decision_curve,
    precision_recall_curve,
    risk_distributions,
    roc_curve,
)
from pdrisk.evaluate.subgroups import by_group
from pdrisk.evaluate.triage import loss_table, referrals, rows_in_cell, triage
from tests.evaluate.samples import DEGENERATE, simulated

pytestmark = pytest.mark.filterwarnings("error")


def every_chart(risks, name="Mine"):
    roc, result = roc_curve(risks), triage(risks, 0.3)
    recall, decision = precision_recall_curve(risks), decision_curve(risks)
    groups = by_group(risks, np.full(len(risks.risk), name, dtype=object))
    to_event = np.where(risks.event, 99, np.nan)
    return [
        threshold.confusion_figure(result),
        threshold.per_100_figure({name: result}),
        threshold.trade_off_figure(roc, 0.3),
        threshold.loss_table_figure(loss_table({name: (risks, 0.3)})),
        threshold.referrals_figure(referrals(risks, 0.3, to_event, ~risks.event, 91)),
        performance.roc_figure(roc, {name: roc}, {name: result}),
        performance.roc_figure(roc, {"Training": roc}, name="Held out"),
        performance.precision_recall_figure(recall, {name: recall}),
        performance.distributions_figure(risk_distributions(risks), 0.3),
        performance.decision_figure(decision, {name: decision}, 0.3),
        performance.calibration_figure({name: calibration_curve(risks)}),
        performance.forest_figure(groups, roc.auc, groups, "Baseline"),
        performance.group_risk_figure(groups),
    ]


@pytest.mark.parametrize("risks", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_rows_still_give_finite_axes(risks):
    for chart in every_chart(risks):
        assert np.isfinite([*chart.layout.xaxis.range, *chart.layout.yaxis.range]).all()
        assert "nan" not in str(chart.layout.annotations)


def test_charts_are_titled_transparent_and_small_at_any_size():
    confusion, *others = every_chart(simulated(20_000))
    assert all(chart.layout.xaxis.title.text for chart in others)
    for chart in (confusion, *others):
        assert chart.layout.paper_bgcolor == theme.CLEAR
        assert max(len(trace.x) for trace in chart.data) < 400


def test_a_users_words_stay_text():
    texts = [str(json.loads(chart.to_json())) for chart in every_chart(simulated(), "<i>x</i>")]
    assert not any("<i>" in text for text in texts)
    assert sum("&lt;i&gt;x" in text for text in texts) == 8


def test_a_click_on_the_roc_gives_the_threshold_of_that_point():
    risks = simulated()
    (points,) = (t for t in performance.roc_figure(roc_curve(risks)).data if t.customdata)
    rates = triage(risks, points.customdata[40][0]).rates
    assert (rates.fpr.value, rates.sensitivity.value) == pytest.approx((points.x[40], points.y[40]))


def test_a_click_on_a_confusion_cell_gives_the_patients_that_it_counts():
    risks = simulated()
    (cells,) = threshold.confusion_figure(triage(risks, 0.3)).data
    for (cell,), text, x, base in zip(
        cells.customdata, cells.text, cells.x, cells.base, strict=True
    ):
        inside = risks.take(rows_in_cell(risks, 0.3, cell))
        assert f"<b>{len(inside.risk)}</b>" in text
        assert set(inside.risk >= 0.3) == {x == 0}
        assert set(inside.event) == {base < 0}
