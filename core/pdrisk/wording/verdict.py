"""The one verdict on a model, for every screen, the command line and the report."""

from typing import NamedTuple

import numpy as np

from pdrisk.evaluate.comparators import Comparator
from pdrisk.evaluate.verdict import FAIR_AUC, Unevenness, Verdict, is_weak
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.support.phrases import counted
from pdrisk.training.risk_model import RiskModel

_ONE_DECIMAL_BELOW = 0.1  # a smaller risk is printed as, say, 4.2%
_FEW_EVENTS = 200  # the usual least for judging a model's calibration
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
    if verdict.calibration == "agrees":
        return ""
    claim = calibration(verdict).claim
    return f"About this model: {claim[0].lower()}{claim[1:]}."


def separation(verdict: Verdict) -> Statement:
    auc, kind = verdict.metrics.auc, verdict.separation
    figure = f"AUC {auc.text()}"
    if kind == "one_outcome":
        return Statement(
            "These patients all had the same outcome", ", so the model's ranking cannot be judged."
        )
    if kind in ("reversed", "no_signal"):
        evidence = {
            "reversed": f"the model ranks patients the wrong way round, with {figure}",
            "no_signal": f"with {figure}, these patients do not show that the model beats a coin toss",
        }[kind]
        return Statement("There is no usable signal", f": {evidence}.")
    ending = {
        "suspicious": ", which is rare in real data: was everything known when you would predict?",
        "uncertain": ", though with so few patients it may be much weaker.",
        "shown": ".",
    }[kind]
    return Statement(
        f"The model separates patients with and without the event {verdict.grade}",
        f", with {figure}{ending}",
    )


def calibration(verdict: Verdict) -> Statement:
    metrics, faults = verdict.metrics, " and ".join(verdict.faults)
    style = ".1%" if metrics.observed_risk.value < _ONE_DECIMAL_BELOW else ".0%"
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
    proven, aside = f": the difference in AUC is {figure}", f": the difference in AUC, {figure},"
    unproven = f"{proven}, and chance could explain it."
    return {
        "untested": Statement(f"It was not compared with a separate {baseline}"),
        "is_baseline": Statement(f"It is a {baseline}", ", which other models are set against."),
        "tie": Statement(f"It ties with {baseline}", f"{aside} is within noise."),
        "ahead": Statement(f"It is ahead of {baseline}, unproven", unproven),
        "behind": Statement(f"It is behind {baseline}, unproven", unproven),
        "level": Statement(f"It is level with {baseline}", f"{aside} is too small to matter."),
        "better": Statement(f"It beats {baseline}", f"{proven}."),
        "worse": Statement(f"It does worse than {baseline}", f"{proven}."),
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


def next_step(evaluation: RunEvaluation) -> str:
    """For a model that was trained here, if it is weak or its events are few."""
    run, size = evaluation.run, evaluation.sample_size
    weak, events = (
        is_weak(evaluation.metrics.auc),
        min(counts := run.cohort.patients_by_class.tolist()),
    )
    few = not size.enough and events < _FEW_EVENTS and not run.job.borrowed
    if run.job.kind != "train" or not (weak or few):
        return ""
    if size.enough:
        alone = "look for variables that say more about this outcome"
    elif not size.affordable:
        alone = "keep to one or two variables chosen on clinical grounds"
    else:
        alone = f"keep to about {counted(size.affordable, 'parameter')} chosen on clinical grounds"
    together = f"learn with {'more' if run.job.borrowed else 'other'} units' models"
    who = "who had the event" if counts[1:] == [events] else "without the event"
    who = "in the rarest class" if counts[2:] else who
    return (
        f"Next step: with {counted(events, 'patient')} {who}, another algorithm "
        f"is unlikely to help. Instead, {alone}, or {together}."
    )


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
    turned = ", with a lower score taken as the higher risk" if score.reversed else ""
    return (
        f"It {claim} “{name}”, whose AUC is {score.auc.text()}{turned}: the "
        f"difference is {gap.text('.3f')}."
    )


def cautions(model: RiskModel) -> list[str]:
    """What anyone who is shown this model's risks must be told."""
    said = []
    if model.schema.synthetic:
        said.append(
            "This model was trained on synthetic patients, and says nothing about real ones."
        )
    if model.together and model.together.pooled and not model.schema.recalibrations:
        said.append(
            "This model is the mean of several units' models. Its level of risk is theirs, and may "
            "be too high or too low here, so its intervals are wide where their levels differ."
        )
    if not model.has_signal:
        said.append("This model found no usable signal: do not rely on how it ranks patients.")
    return said


def weakness(model: RiskModel) -> str:
    """For a list that ranks patients by its risks. Empty unless it was tested and did poorly."""
    if not model.has_signal or model.place >= len(model.tested):
        return ""
    auc = model.tested[model.place].estimate("auc")
    if not is_weak(auc):
        return ""
    how = "may tell" if round(auc.value, 2) >= FAIR_AUC else "tells"
    return (
        f"This model {how} patients apart only weakly, with AUC {auc.text()}. A low risk is no "
        "reason to pass a patient over."
    )
