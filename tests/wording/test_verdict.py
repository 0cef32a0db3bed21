from dataclasses import replace

import numpy as np
import pytest

from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.evaluate.sample_size import SampleSize
from pdrisk.evaluate.verdict import Verdict, unevenness
from pdrisk.wording.sample_size import sample_size_advice
from pdrisk.wording.verdict import doubt, statements
from tests.evaluate.samples import DEGENERATE, simulated


def said(risks, difference=None, **context):
    verdict = Verdict(headline_metrics(risks), difference or Estimate(), **context)
    return " ".join(map(str, statements(verdict)))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"count": 5000}, "risks agree with what happened"),
        ({"count": 5000, "slope": 0.5, "shift": 1}, "too high and too extreme"),
        ({"count": 5000, "slope": 2, "shift": -1}, "too low and too close together"),
        ({"count": 80}, "too wide to tell"),
        ({"spread": 0.001}, "no usable signal"),
        ({"spread": 5}, "was everything known when you would predict?"),
    ],
)
def test_the_verdict_follows_the_truth(settings, words):
    assert words in said(simulated(**settings))


def test_reversed_risks_have_no_usable_signal():
    risks = simulated()
    assert "wrong way round" in said(replace(risks, risk=1 - risks.risk))


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ((0.015, -0.01, 0.04), "ties with"),
        ((0.03, -0.01, 0.07), "ahead of logistic regression, unproven"),
        ((-0.04, -0.09, 0.01), "behind logistic regression, unproven"),
        ((0.03, 0.01, 0.05), "beats logistic regression:"),
        ((-0.004, -0.006, -0.002), "level with logistic regression: the difference in AUC, -0.004"),
        ((-0.04, -0.06, -0.02), "does worse than"),
    ],
)
def test_only_a_difference_beyond_noise_has_a_winner(figures, words):
    assert words in said(simulated(), Estimate(*figures))


@pytest.mark.parametrize("risks", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_rows_are_never_praised(risks):
    text = said(risks)
    assert "nan" not in text
    assert "agree with" not in text


@pytest.mark.parametrize(
    ("patients", "words"), [(2000, "enough"), (600, "about 9 parameters"), (100, "first look")]
)
def test_sample_size_advice(patients, words):
    assert words in sample_size_advice(SampleSize(patients, 20, 0.2))


def test_only_risks_that_agree_leave_no_doubt_for_a_patient():
    assert doubt(Verdict(headline_metrics(simulated(count=5000)))) == ""
    extreme = Verdict(headline_metrics(simulated(count=5000, slope=0.5, shift=1)))
    assert doubt(extreme) == "About this model: its risks are too high and too extreme."


def test_a_regression_is_not_set_against_itself():
    assert "worse" not in said(simulated(), Estimate(-0.04, -0.06, -0.02), is_baseline=True)


def test_risks_never_agree_when_follow_up_was_ignored():
    assert "agree" not in said(simulated(count=5000), any_time=True)


def test_centres_that_are_off_are_not_hidden_by_the_pool():
    centres = [
        simulated(count=800, shift=shift, seed=seed) for seed, shift in enumerate((0.8, 0, -0.8))
    ]
    text = said(simulated(count=5000), uneven=tuple(unevenness("centres", centres)))
    assert "2 of 3 centres are off" in text
    assert "agree" not in text
    assert unevenness("centres", [simulated(count=150, seed=seed) for seed in range(25)]) == []


def period(event, weight=None, rows_each=1):
    """Of patients at a risk of 30%, whose rows all share their outcome."""
    event = np.repeat(np.array(event, bool), rows_each)
    weight = np.ones(len(event)) if weight is None else np.array(weight, float)
    risk, group = np.full(len(event), 0.3), np.arange(len(event)) // rows_each
    return EventRisks(event, risk, risk, weight, group, 0 * group)


def test_few_events_in_a_period_do_not_narrow_its_error():
    right = period([1] * 12 + [0] * 28, rows_each=4)
    # A binomial of 40 at 30% gives 6 or fewer one time in 42, and 2 or fewer one in 10,000.
    assert not unevenness("periods", [right, period([1] * 6 + [0] * 34, rows_each=4)])
    assert unevenness("periods", [right, period([1] * 2 + [0] * 38, rows_each=4)])


def test_a_period_whose_weights_rest_on_its_events_is_not_judged():
    right = period([1] * 12 + [0] * 28)
    too_recent = period([1] * 12 + [0] * 28, [3.25] * 12 + [1] + [0] * 27)
    assert not unevenness("periods", [right, right, too_recent])
    assert unevenness("periods", [right, right, period([1] * 40)])
