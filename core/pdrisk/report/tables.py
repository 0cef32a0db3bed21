"""A run's figures as tables of text, for the screens and the report alike."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from pdrisk.charts.threshold import CELL_NAMES
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.performance import Metrics
from pdrisk.evaluate.subgroups import Subgroup, subgroup
from pdrisk.evaluate.thresholds import BAND_NAMES, band_of
from pdrisk.evaluate.triage import Rates, Triage, triage
from pdrisk.models import MODELS
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run, View
from pdrisk.support.phrases import percent
from pdrisk.support.time_units import length_of_time
from pdrisk.wording.evaluation import RULE_NAMES, unit_of


class Measure(NamedTuple):
    field: str
    title: str
    meaning: str
    style: str = ".0%"

    def of(self, figures: Metrics | Rates) -> str:
        return getattr(figures, self.field).text(self.style)


OF_RISKS = (
    Measure("auc", "AUC", "Chance that an event outranks a non-event", ".2f"),
    Measure("brier", "Brier score", "Mean squared error of the risks; 0 is perfect", ".3f"),
    Measure("calibration_slope", "Calibration slope", "1 is ideal; below 1, too extreme", ".2f"),
    Measure(
        "calibration_intercept", "Calibration intercept", "0 is ideal; below 0, too high", ".2f"
    ),
    Measure("observed_expected", "Observed / expected", "Events seen over events predicted", ".2f"),
)
OF_FLAGS = (
    Measure("sensitivity", "Sensitivity (recall)", "Events that are caught"),
    Measure("specificity", "Specificity", "Non-events that are cleared"),
    Measure("precision", "Positive predictive value (precision)", "Flags that are right"),
    Measure("npv", "Negative predictive value", "All-clears that are right"),
    Measure("fnr", "False negative rate", "Events that are missed"),
    Measure("fpr", "False positive rate", "Non-events that are flagged"),
    Measure("accuracy", "Accuracy", "Flags and all-clears that are right"),
    Measure("f1", "F1 score", "Sensitivity and precision in one; 1 is perfect", ".2f"),
    Measure(
        "mcc", "Matthews correlation", "Flags against events; 0 is chance, 1 is perfect", ".2f"
    ),
)


def measures_table(evaluation: RunEvaluation, threshold: float) -> pd.DataFrame:
    models = {"This model": (evaluation.metrics, evaluation.at(threshold))}
    for title, risks in evaluation.baselines.items():
        models[title] = (
            evaluation.baseline_metrics or evaluation.metrics,
            triage(risks, threshold),
        )
    measures = (*OF_RISKS, *OF_FLAGS)
    columns = {
        name: [m.of(metrics) for m in OF_RISKS] + [m.of(result.rates) for m in OF_FLAGS]
        for name, (metrics, result) in models.items()
    }
    return pd.DataFrame(
        {
            "Measure": [measure.title for measure in measures],
            **columns,
            "What it means": [measure.meaning for measure in measures],
        }
    )


def horizons_table(run: Run) -> pd.DataFrame:
    """The main figures at each horizon, for the model and for its baseline."""
    lines = []
    for place, horizon in enumerate(run.horizons):
        own = run.at(place).metrics
        for title, block in (
            ("This model", own),
            (MODELS[run.baseline_model].title, own.get(run.baseline_model)),
        ):
            if block:
                figures = {
                    name: Estimate.from_json(block, key).text(style)
                    for name, key, style in _AT_A_HORIZON
                }
                lines.append(
                    {
                        "Horizon": length_of_time(horizon.length, run.cohort.clock.unit),
                        "Model": title,
                    }
                    | figures
                )
    return pd.DataFrame(lines)


_AT_A_HORIZON = (
    ("AUC", "auc", ".2f"),
    ("Concordance", "c_index", ".2f"),
    ("Calibration slope", "calibration_slope", ".2f"),
    ("Observed / expected", "observed_expected", ".2f"),
)


def on_offer(evaluation: RunEvaluation, view: View) -> dict[str, Triage]:
    """The result of each of the four thresholds, under its title."""
    return {
        RULE_NAMES[rule]: evaluation.at(at) for rule, at in evaluation.run.thresholds(view).items()
    }


def thresholds_table(results: Mapping[str, Triage]) -> pd.DataFrame:
    columns = {
        name: [
            percent(result.threshold),
            *(f"{count:,}" for count in result.whole_counts),
            result.rates.flagged.text(".0%"),
            *(measure.of(result.rates) for measure in OF_FLAGS),
        ]
        for name, result in results.items()
    }
    titles = ["Threshold", *CELL_NAMES, "Share flagged", *(measure.title for measure in OF_FLAGS)]
    return pd.DataFrame({"Measure": titles, **columns})


def subgroups_table(groups: Sequence[Subgroup]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Group": f"{group.name} (too small to judge)" if group.too_small else group.name,
            "Patients": f"{group.patients:,}",
            "AUC": group.auc.text(),
            "Predicted risk": group.mean_risk.text(".1%"),
            "Observed risk": group.observed_risk.text(".1%"),
        }
        for group in groups
    )


def bands_table(evaluation: RunEvaluation, cut_offs: tuple[float, float]) -> pd.DataFrame:
    low, high = map(percent, cut_offs)
    spans = (f"Under {low}", f"{low} to under {high}", f"{high} or more")
    band, rows = band_of(evaluation.risks.risk, cut_offs), []
    for place, (name, span) in enumerate(zip(BAND_NAMES, spans, strict=True)):
        inside = band == place
        observed = subgroup(name, evaluation.risks.take(inside)).observed_risk
        rows.append([name, span, f"{inside.sum():,} ({inside.mean():.0%})", observed.text(".1%")])
    return pd.DataFrame(
        rows, columns=["Band", "Risk", unit_of(evaluation).title(), "Had the event"]
    )


def losses_table(evaluation: RunEvaluation) -> pd.DataFrame:
    own = evaluation.run.job.recipe.loss.title()
    return pd.DataFrame(
        {
            "Loss": f"{row.loss} (this model)" if row.loss == own else row.loss,
            "Threshold": row.rule,
            "As a score": f"{row.score_threshold:.2f}",
            "AUC": row.auc.text(),
            "Events missed": row.triage.rates.fnr.text(".0%"),
            "False alarms": row.triage.rates.fpr.text(".0%"),
        }
        for row in evaluation.loss_rows
    )
