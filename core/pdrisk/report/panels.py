"""Each chart with the question that it answers, for the screens and the report alike."""

from dataclasses import dataclass

import plotly.graph_objects as go

from pdrisk.charts import over_time
from pdrisk.charts import performance as charts
from pdrisk.charts.threshold import (
    class_confusion_figure,
    confusion_figure,
    loss_table_figure,
    referrals_figure,
)
from pdrisk.cohort.cohort import Cohort
from pdrisk.evaluate.calibration import calibration_curve
from pdrisk.evaluate.curves import (
    decision_curve,
    precision_recall_curve,
    risk_distributions,
    roc_curve,
)
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.evaluate.subgroups import by_fold
from pdrisk.evaluate.triage import class_confusion
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.support.phrases import percent
from pdrisk.tables.names import words
from pdrisk.wording.evaluation import censoring, unit_of
from pdrisk.wording.risks import median_follow_up


@dataclass(frozen=True)
class Panel:
    """Its texts are plain, and hold none of the user's words."""

    question: str
    caption: str
    method: str
    figure: go.Figure


def roc(evaluation: RunEvaluation, threshold: float) -> Panel:
    others = {title: roc_curve(risks) for title, risks in evaluation.baselines.items()}
    return Panel(
        "Does it tell patients apart?",
        "ROC curve. The nearer the top left corner, the better.",
        "Each point is one threshold. The AUC is the area under the curve: 0.5 is a coin toss and "
        "1 is perfect. The shading is a 95% band.",
        charts.roc_figure(evaluation.roc, others, {"In use": evaluation.at(threshold)}),
    )


def calibration(evaluation: RunEvaluation, with_score: bool) -> Panel:
    each = {"Risk (calibrated)": evaluation.risks}
    if with_score:
        each["Score (before)"] = evaluation.risks.uncalibrated()
    note = "The score is the model's raw output, which recalibration turns into the risk."
    return _calibration(each, note)


def _calibration(each: dict[str, EventRisks], note: str) -> Panel:
    return Panel(
        "Can its risks be believed?",
        "Calibration. On the diagonal, what was predicted is what happened.",
        "Each point is an equal share of the patients, with its 95% interval, and the curve is a "
        f"smooth fit. {note}",
        charts.calibration_figure({name: calibration_curve(own) for name, own in each.items()}),
    )


def precision_recall(evaluation: RunEvaluation) -> Panel:
    others = {title: precision_recall_curve(risks) for title, risks in evaluation.baselines.items()}
    return Panel(
        "How often is a flag right?",
        "Precision-recall curve. Catching more events costs more wrong flags.",
        "Chance is the share of patients with the event. The shading is a 95% band.",
        charts.precision_recall_figure(precision_recall_curve(evaluation.risks), others),
    )


def distributions(evaluation: RunEvaluation, threshold: float) -> Panel:
    return Panel(
        "What risks did patients get?",
        "Risk by outcome. The less the two overlap, the better.",
        "The bars on each side of the line add up to 100% of that group.",
        charts.distributions_figure(risk_distributions(evaluation.risks), threshold),
    )


def decision(evaluation: RunEvaluation, threshold: float, score: str = "") -> Panel:
    """Beside plain regression, or else beside one of the file's own scores."""
    risks, rivals = evaluation.risks, evaluation.baselines
    if score:
        existing = evaluation.comparators[score]
        risks, rivals = existing.model, {score: existing.own}
    curve = decision_curve(risks)
    others = {title: decision_curve(one, curve.model.x) for title, one in rivals.items()}
    return Panel(
        "Would acting on it do good?",
        "Decision curve. The model helps wherever its line is the highest.",
        "Net benefit is events caught less false alarms, priced by the threshold: at 10%, nine "
        "false alarms cancel one catch. The shading is a 95% band.",
        charts.decision_figure(curve, others, threshold),
    )


def against_score(evaluation: RunEvaluation, threshold: float, name: str) -> list[Panel]:
    score = evaluation.comparators[name]
    panels = [
        Panel(
            "Which tells patients apart better?",
            "ROC curves, on the patients who have the existing score.",
            "The shading is the model's 95% band. In the decision curve, a score that is not a "
            "risk is given the risks that fit these very patients best, which favours it a "
            "little.",
            charts.roc_figure(roc_curve(score.model), {name: roc_curve(score.own)}),
        ),
        decision(evaluation, threshold, name),
    ]
    panels[1].figure.update_layout(height=panels[0].figure.layout.height)
    if score.is_risk:
        note = "The existing risk is taken to be for the same horizon."
        panels.append(_calibration({"Model": score.model, "Existing risk": score.own}, note))
    return panels


def incidence(cohort: Cohort) -> Panel:
    return Panel(
        "What comes first: an episode, or leaving?"
        if cohort.spec.next
        else "How does follow-up end?",
        median_follow_up(cohort),
        "Cumulative incidence (Aalen-Johansen), which allows for the other ways of leaving and "
        "for short follow-up. A dashed line is a competing event.",
        over_time.incidence_figure(cohort),
    )


def over_time_panels(evaluation: RunEvaluation, bands: tuple[float, float]) -> dict[str, Panel]:
    """Empty unless the model gives risk over time."""
    clock, panels = evaluation.run.cohort.clock, {}
    if groups := evaluation.curves_by_band(bands):
        panels["risk-bands"] = Panel(
            "Do the risk bands part ways?",
            "What happened in each band (solid), and what was predicted (dotted).",
            "Patients are banded by their risk at the horizon. The observed curves "
            "allow for competing events and for short follow-up.",
            over_time.band_curves_figure(groups, clock),
        )
    each = dict(zip(["Model", "Cox regression"], evaluation.over_time, strict=False))
    if each and len(each["Model"].brier) > 1:
        panels |= {
            "auc-over-time": Panel(
                "How far ahead does it see?",
                "The AUC for the event by each time. Higher is better.",
                "Those with the event by then are set against all the others, competing events "
                "included. The shading is a 95% band.",
                over_time.auc_over_time_figure(each, clock),
            ),
            "brier-over-time": Panel(
                "How large are its errors over time?",
                "The Brier score at each time. Lower is better.",
                "The mean squared error of the risks. With no model, everyone is given the observed risk.",
                over_time.brier_over_time_figure(each, clock),
            ),
        }
    return panels


def overfitting(evaluation: RunEvaluation) -> Panel | None:
    if (training := evaluation.run.training) is None:
        return None
    others = {"Training": roc_curve(training.of(evaluation.event))}
    return Panel(
        "Did it learn its patients by heart?",
        "A wide gap between the curves is overfitting. Believe the held-out one.",
        "The training curve is the kept model on the patients that it learned from. Every other "
        "figure here is from held-out patients.",
        charts.roc_figure(evaluation.roc, others, name="Held out"),
    )


def folds(evaluation: RunEvaluation) -> Panel | None:
    if not evaluation.has_folds:
        return None
    baseline = by_fold(evaluation.baseline) if evaluation.baseline else ()
    chart = charts.forest_figure(
        by_fold(evaluation.risks), evaluation.metrics.auc, baseline, "".join(evaluation.baselines)
    )
    return Panel(
        "Is it steady from fold to fold?",
        "A fold is one part of the patients. Overlapping intervals mean that it matters little which.",
        "Each fold is scored by a model that was made without it.",
        chart.update_layout(height=max(chart.layout.height, 440)),  # level with the ROC beside it
    )


def subgroups(evaluation: RunEvaluation, column: str) -> tuple[Panel, Panel]:
    groups = evaluation.subgroups(column)
    caption = "A prediction outside the interval runs high or low in that group."
    if evaluation.run.cohort.schedule.repeats:
        row = evaluation.run.cohort.row_name
        caption += f" Risks are per {row}. The labels count patients, " + (
            f"each grouped as at their first {row}."
            if column in evaluation.usual_groupings
            else "who may be in several groups."
        )
    return (
        Panel(
            "Does it work as well in each group?",
            "An interval that crosses the dotted line fits the overall figure.",
            "A group needs ten patients with the event and ten without to be judged. Among many "
            "groups, one will stand out by chance.",
            charts.forest_figure(groups, evaluation.metrics.auc),
        ),
        Panel(
            "Are its risks right in each group?",
            caption,
            "The mean predicted risk, beside the share who had the event and its 95% interval.",
            charts.group_risk_figure(groups),
        ),
    )


def confusion(evaluation: RunEvaluation, threshold: float) -> Panel:
    caption = f"Confusion matrix of the {unit_of(evaluation)}, at {percent(threshold)}."
    if censoring(evaluation):
        caption += " Counts are estimates, which allow for short follow-up."
    return Panel(
        "Who is caught, and who is missed?",
        caption,
        "A risk at or above the threshold is flagged.",
        confusion_figure(evaluation.at(threshold), height=300),
    )


def classes(evaluation: RunEvaluation) -> Panel | None:
    run = evaluation.run
    if len(names := run.model.schema.classes) == 2:
        return None
    return Panel(
        "Which classes get mixed up?",
        "Each patient is put in their likeliest class. The diagonal is right.",
        "No threshold is used here. The shading is the share of each true class.",
        class_confusion_figure(class_confusion(run.predictions), names),
    )


def losses(evaluation: RunEvaluation) -> Panel:
    return Panel(
        "Plain or weighted loss, 0.5 or Youden's?",
        "Weighting raises the scores of a rare event, much as a lower threshold would. Here alone, "
        "0.5 is a raw score, and not a risk of 50%.",
        "A weighted loss counts the rarer outcome more heavily in training. The same settings were "
        "trained under each loss.",
        loss_table_figure(evaluation.loss_rows),
    )


def losses_calibration(evaluation: RunEvaluation) -> tuple[Panel, Panel]:
    risks = {f"{loss} loss": own for loss, (own, _) in evaluation.by_loss.items()}
    scores = {name: own.uncalibrated() for name, own in risks.items()}
    before, after = (
        charts.calibration_figure(
            {name: calibration_curve(own, 5) for name, own in each.items()}, title
        )
        for each, title in ((scores, "Score"), (risks, "Predicted risk"))
    )
    method = "Each point is a fifth of the held-out rows, with its 95% interval."
    return (
        Panel("Can the score be believed?", "Below the diagonal, it is too high.", method, before),
        Panel("Can the risk be believed?", "The same models, once recalibrated.", method, after),
    )


_NEEDS_A_FISTULA = ("transfer", "haemodial", "hemodial", "hd")
Counts = dict[str, tuple[str, str]]  # under each title, a figure and its caption


def by_patient(evaluation: RunEvaluation, threshold: float) -> tuple[Counts, Panel] | None:
    # One referral settles nothing about an event that recurs.
    if evaluation.run.cohort.spec.next or (found := evaluation.referrals(threshold)) is None:
        return None
    named = words(evaluation.run.cohort.classes[evaluation.event])
    fistula = any(word.startswith(_NEEDS_A_FISTULA) for word in named)
    events, action = ("Transfers", "sent for a fistula") if fistula else ("Events", "referred")
    unused = f"{found.unused:,}"
    if found.still_open:
        unused += f" to {found.unused + found.still_open:,}"
    counts = {
        f"{events} flagged at least three months ahead": (
            f"{found.in_time:,} of {found.events:,}",
            f"No model could reach more than {found.reachable:,}: the others had no episode that "
            "early.",
        ),
        "Fistulas that would go unused" if fistula else "Referrals that no event would follow": (
            f"{unused} of {found.referred:,}",
            f"{found.unused:,} are certain, since a competing event came first. The other "
            f"{found.still_open:,} had no event when last seen, and may yet have one.",
        ),
    }
    return counts, Panel(
        "What becomes of each patient?",
        f"If each is {action} at their first flagged episode.",
        "Plain counts of patients, without weights. Short follow-up hides late events, "
        "which are the easiest to flag in time.",
        referrals_figure(found),
    )
