from dataclasses import replace

import pytest

from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.performance import headline_metrics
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
