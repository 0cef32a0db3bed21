"""The one verdict on a model, for every screen, the command line and the report."""

from typing import NamedTuple

import numpy as np

from pdrisk.evaluate.comparators import Comparator
from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.verdict import Unevenness, Verdict
from pdrisk.training.risk_model import RiskModel

GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.0, "only weakly"))
BASELINES = {"logistic": "logistic regression", "cox": "Cox regression"}


class Statement(NamedTuple):
    """A sentence in two parts, so that a screen can stress the first. None has the user's words."""

    claim: str
    evidence: str = "."

    def __str__(self) -> str:
        return self.claim + self.evidence


def statements(verdict: Verdict) -> list[Statement]:
    return [separation(verdict), calibration(verdict), comparison(verdict), *drift(verdict)]


def short_verdict(verdict: Verdict) -> str:
    if verdict.separation in ("one_outcome", "reversed", "no_signal"):
        return str(separation(verdict))
    doubted = " So high an AUC is rare: was everything known when you would predict?"
    return f"{comparison(verdict).claim}.{doubted if verdict.separation == 'suspicious' else ''}"


def doubt(verdict: Verdict) -> str:
    """What to say beside one patient's risk; nothing if the risks agree with what happened."""
    claim = calibration(verdict).claim
    return (
        ""
        if verdict.calibration == "agrees"
        else f"About this model: {claim[0].lower()}{claim[1:]}."
    )


def separation(verdict: Verdict) -> Statement:
    auc, kind = verdict.metrics.auc, verdict.separation
    figure = f"AUC {auc.text()}"
    if kind == "one_outcome":
        return Statement(
            "These patients all had the same outcome", ", so the model's ranking cannot be judged."
        )
    if kind == "reversed":
        return Statement(
            "There is no usable signal",
            f": the model ranks patients the wrong way round, with {figure}.",
        )
    if kind == "no_signal":
        return Statement(
            "There is no usable signal",
            f": with {figure}, these patients do not show that the model beats a coin toss.",
        )
    grade = next(words for least, words in GRADES if round(auc.value, 2) >= least)
    ending = {
        "suspicious": ", which is rare in real data: was everything known when you would predict?",
        "uncertain": ", though with so few patients it may be much weaker.",
        "shown": ".",
    }[kind]
    return Statement(
        f"The model separates patients with and without the event {grade}",
        f", with {figure}{ending}",
    )


def calibration(verdict: Verdict) -> Statement:
    metrics, faults = verdict.metrics, " and ".join(verdict.faults)
    style = ".1%" if metrics.observed_risk.value < 0.1 else ".0%"
    figures = (
        f"it predicts {metrics.mean_risk.value:{style}} on average "
        f"where {metrics.observed_risk.value:{style}} had the event"
    )
    if verdict.calibration != "unusable" and not np.isnan(metrics.calibration_slope.value):
        figures += f", with a calibration slope of {metrics.calibration_slope.text()} against an ideal of 1"
    claim = {
        "unusable": "Its risks should not be used to tell patients apart"
        + (f", and they are {faults}" if faults else ""),
        "faulty": f"Its risks are {faults}",
        "uneven": f"Its risks do not hold in all {' or '.join(one.kind for one in verdict.uneven)}",
        "any_time": "Its risks are for no fixed time, and may be too low, since follow-up was ignored",
        "agrees": "Its risks agree with what happened",
        "too_few_errors": "It makes too few errors to tell whether its risks can be believed",
        "too_wide": "The intervals are too wide to tell whether its risks can be believed",
    }[verdict.calibration]
    if verdict.uneven:
        return Statement(
            claim, f": {' and '.join(map(_off, verdict.uneven))}. Over all patients, {figures}."
        )
    return Statement(claim, f": {figures}.")


def _off(uneven: Unevenness) -> str:
    sizes = " to ".join(
        dict.fromkeys(f"{100 * gap:.0f}" for gap in (min(uneven.gaps), max(uneven.gaps)))
    )
    return (
        f"{len(uneven.gaps)} of {uneven.judged} {uneven.kind} "
        f"{'is' if len(uneven.gaps) == 1 else 'are'} off by {sizes} points"
    )


def comparison(verdict: Verdict) -> Statement:
    figure, baseline = verdict.difference.text(".3f"), BASELINES[verdict.baseline]
    unproven = f": the difference in AUC is {figure}, and chance could explain it."

    return {
        "untested": Statement(f"It was not compared with a separate {baseline}"),
        "is_baseline": Statement(f"It is a {baseline}", ", which other models are set against."),
        "tie": Statement(
            f"It ties with {baseline}", f": the difference in AUC, {figure}, is within noise."
        ),
        "ahead": Statement(f"It is ahead of {baseline}, unproven", unproven),
        "behind": Statement(f"It is behind {baseline}, unproven", unproven),
        "level": Statement(
            f"It is level with {baseline}",
            f": the difference in AUC, {figure}, is too small to matter.",
        ),
        "better": Statement(f"It beats {baseline}", f": the difference in AUC is {figure}."),
        "worse": Statement(
            f"It does worse than {baseline}", f": the difference in AUC is {figure}."
        ),
    }[verdict.comparison]


def drift(verdict: Verdict) -> list[Statement]:
    if verdict.drift is None:
        return []
    then, now = verdict.drift
    return [
        Statement(
            f"Risks have {'fallen' if now < then else 'risen'} over time",
            f": for the same patients, from {then:.0%} at the first dates to {now:.0%} at the latest. "
            "New patients get the latest level. The figures here use each patient's own period, "
            "which adds a little to the AUC.",
        )
    ]


def against_score(name: str, score: Comparator) -> str:
    """It holds the user's words."""
    gap = score.difference.auc
    claim = {
        "better": "beats",
        "ahead": "is ahead, though perhaps by chance, of",
        "tie": "ties with",
        "behind": "is behind, though perhaps by chance,",
        "worse": "does worse than",
        "untested": "cannot be set against",
    }[score.difference.result]
    turned = ", with a lower score taken as the higher risk" * score.reversed
    return (
        f"It {claim} “{name}”, whose AUC is {auc_estimate(score.own).text()}{turned}: the "
        f"difference is {gap.text('.3f')}."
    )


def cautions(model: RiskModel) -> list[str]:
    """What anyone who is shown this model's risks must be told."""
    said = []
    if model.schema.synthetic:
        said.append(
            "This model was trained on synthetic patients, and says nothing about real ones."
        )
    if not model.has_signal:
        said.append("This model found no usable signal: do not rely on how it ranks patients.")
    return said
