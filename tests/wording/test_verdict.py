from dataclasses import replace

import pytest

from pdrisk.evaluate.difference import Difference
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.performance import quality
from pdrisk.evaluate.sample_size import sample_size_advice
from pdrisk.evaluate.verdict import verdict
from tests.evaluate.samples import DEGENERATE, simulated


def said(risks, difference=None):
    return " ".join(verdict(quality(risks), difference))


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
        ((0.03, -0.01, 0.07), "ties with"),
        ((0.03, 0.01, 0.05), "beats logistic regression:"),
        ((-0.004, -0.006, -0.002), "worse than logistic regression, though by too little"),
    ],
)
def test_only_a_difference_beyond_noise_has_a_winner(figures, words):
    assert words in said(simulated(), Difference(Estimate(*figures), 0.5))


@pytest.mark.parametrize("risks", DEGENERATE.values(), ids=DEGENERATE)
def test_degenerate_rows_are_never_praised(risks):
    text = said(risks)
    assert "nan" not in text
    assert "agree with" not in text


@pytest.mark.parametrize(
    ("patients", "words"), [(2000, "enough"), (600, "about 9 parameters"), (100, "first look")]
)
def test_sample_size_advice(patients, words):
    assert words in sample_size_advice(patients, 20, 0.2)


def test_only_risks_that_agree_leave_no_doubt_for_a_patient():
    assert verdict(quality(simulated(count=5000)), None).doubt == ""
    extreme = verdict(quality(simulated(count=5000, slope=0.5, shift=1)), None)
    assert extreme.doubt == "About this model: its risks are too high and too extreme."
