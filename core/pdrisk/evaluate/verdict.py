"""Three sentences in plain words, made from the numbers."""

from typing import NamedTuple

import numpy as np

from pdrisk.evaluate.difference import Difference
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.performance import Metrics

CHANCE = 0.5 + 1e-9
SUSPICIOUS_AUC = 0.9
GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.0, "only weakly"))
# A fault is named if its interval excludes 1 and it is large enough to matter. Risks are believed
# only if both intervals rule out a large fault.
SLOPE_MATTERS, SLOPE_RULED_OUT = (0.87, 1.15), (0.7, 1.4)
LEVEL_MATTERS, LEVEL_RULED_OUT = (0.9, 1.1), (0.75, 1.3)


_AGREE = "Its risks agree with what happened"


class Verdict(NamedTuple):
    """Plain text, without any of the user's words."""

    separation: str
    calibration: str
    comparison: str

    @property
    def doubt(self) -> str:
        """What to say beside one patient's risk; nothing if the risks agree with what happened."""
        finding = self.calibration.partition(":")[0]
        return "" if finding == _AGREE else f"About this model: {finding[0].lower()}{finding[1:]}."


def verdict(quality: Metrics, against_logistic: Difference | None) -> Verdict:
    return Verdict(_separation(quality.auc), _calibration(quality), _comparison(against_logistic))


def has_signal(auc: Estimate) -> bool:
    return auc.low > CHANCE


def _separation(auc: Estimate) -> str:
    if np.isnan(auc.value):
        return "These patients all had the same outcome, so the model's ranking cannot be judged."
    figure = f"AUC {auc.text()}"
    if auc.high < 1 - CHANCE:
        return (
            "There is no usable signal: the model ranks patients the wrong way round, "
            f"with {figure}."
        )
    if not has_signal(auc):
        return (
            f"There is no usable signal: with {figure}, these patients do not show that the model "
            "beats a coin toss."
        )
    grade = next(words for least, words in GRADES if round(auc.value, 2) >= least)
    sentence = f"The model separates patients with and without the event {grade}, with {figure}"
    if auc.value > SUSPICIOUS_AUC:
        return (
            f"{sentence}, which is rare in real data: was everything known when you would predict?"
        )
    if auc.low < 0.6 and auc.value >= 0.7:
        return f"{sentence}, though with so few patients it may be much weaker."
    return f"{sentence}."


def _calibration(quality: Metrics) -> str:
    slope, level = quality.calibration_slope, quality.observed_expected
    style = ".1%" if quality.observed_risk.value < 0.1 else ".0%"
    average = (
        f"it predicts {quality.mean_risk.value:{style}} on average "
        f"where {quality.observed_risk.value:{style}} had the event"
    )
    faults = []
    if _at_fault(level, LEVEL_MATTERS):
        faults.append("too high" if level.value < 1 else "too low")
    if not has_signal(quality.auc):
        also = f", and they are {faults[0]}" if faults else ""
        return f"Its risks should not be used to tell patients apart{also}: {average}."
    if _at_fault(slope, SLOPE_MATTERS):
        faults.append("too extreme" if slope.value < 1 else "too close together")
    figures = average
    if not np.isnan(slope.value):
        figures += f", with a calibration slope of {slope.text()} against an ideal of 1"
    if faults:
        return f"Its risks are {' and '.join(faults)}: {figures}."
    if _inside(slope, SLOPE_RULED_OUT) and _inside(level, LEVEL_RULED_OUT):
        return f"{_AGREE}: {figures}."
    if np.isnan(slope.low):
        return f"It makes too few errors to tell whether its risks can be believed: {figures}."
    return f"The intervals are too wide to tell whether its risks can be believed: {figures}."


def _at_fault(figure: Estimate, matters: tuple[float, float]) -> bool:
    return figure.excludes(1) and not matters[0] <= figure.value <= matters[1]


def _inside(figure: Estimate, limits: tuple[float, float]) -> bool:
    return limits[0] <= figure.low and figure.high <= limits[1]


def _comparison(difference: Difference | None) -> str:
    if difference is None or np.isnan(difference.auc.value):
        return "It was not compared with a separate logistic regression."
    figure = difference.auc.text(".3f")
    if difference.tie:
        return (
            f"It ties with logistic regression: the difference in AUC, {figure}, is within noise."
        )
    margin = ", though by too little to matter" if abs(difference.auc.value) < 0.01 else ""
    outcome = "beats" if difference.auc.value > 0 else "does worse than"
    return f"It {outcome} logistic regression{margin}: the difference in AUC is {figure}."
