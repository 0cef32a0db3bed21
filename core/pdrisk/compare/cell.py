"""A cell: one contender, trained on one split, and what is measured on the patients held out."""

import time
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from pdrisk.cohort.cohort import Cohort, judged_classes
from pdrisk.compare.plan import Plan
from pdrisk.errors import InputError, Stopped
from pdrisk.evaluate.calibration import calibration_slope, squared_error
from pdrisk.evaluate.curves import decision_curve, round_limit
from pdrisk.evaluate.discrimination import auc_estimate, known_ranking
from pdrisk.evaluate.predictions import EventRisks
from pdrisk.evaluate.thresholds import HALF
from pdrisk.evaluate.triage import triage
from pdrisk.progress import Event, Generation, silent
from pdrisk.support.arrays import Floats
from pdrisk.support.frozen import Frozen
from pdrisk.support.processes import Watch
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.validation import predict_rows

FALSE_ALARM_RATES = np.linspace(0, 1, 101)
ROWS_FOR_TEN_BINS = 1000  # in the cohort
_HIGHEST_THRESHOLD = 0.8  # of a decision curve

# Where the rates are read: the model's own threshold, a risk of 50%, or a score of 50%.
Cut = Literal["", "_at_half", "_at_half_score"]


class Measure(NamedTuple):
    title: str
    meaning: str
    better: Literal["higher", "lower", "nearer 1"] = "higher"
    form: str = ".3f"

    def text(self, figure: float) -> str:
        return "–" if np.isnan(figure) else f"{figure:z{self.form}}"


RATES = {
    "accuracy": Measure("Accuracy", "The share of patients who are sorted rightly."),
    "precision": Measure("Precision", "The share of flagged patients who have the event."),
    "sensitivity": Measure("Sensitivity", "The share of events that are caught (recall)."),
    "f1": Measure("F1", "Precision and sensitivity in one figure."),
    "mcc": Measure("MCC", "Matthews' correlation of flags with outcomes: 0 is chance."),
    "specificity": Measure("Specificity", "The share of those without the event who are cleared."),
    "npv": Measure("NPV", "The share of cleared patients who do not have the event."),
    "fpr": Measure(
        "False alarm rate", "The share of those without the event who are flagged.", "lower"
    ),
    "fnr": Measure("Miss rate", "The share of events that are not flagged.", "lower"),
}
MEASURES = {
    "auc": Measure("AUC", "How often a patient with the event ranks above one without."),
    **RATES,
    "brier": Measure("Brier score", "The mean squared error of the risks.", "lower"),
    "calibration_slope": Measure(
        "Calibration slope", "Below 1, risks are too extreme; above, too timid.", "nearer 1", ".2f"
    ),
    "seconds": Measure("Seconds", "Processor time to tune and train once.", "lower", ".1f"),
}


def column(measure: str, cut: Cut) -> str:
    return measure + cut if measure in RATES else measure


def figures(risks: EventRisks, threshold: float) -> dict[str, float]:
    """Every measure of one class against the rest but the AUC."""
    cuts = {
        "": triage(risks, threshold),
        "_at_half": triage(risks, HALF),
        "_at_half_score": triage(risks.uncalibrated(), HALF),
    }
    return {
        **{
            rate + cut: getattr(result.rates, rate).value
            for cut, result in cuts.items()
            for rate in RATES
        },
        "brier": float(np.average(squared_error(risks.event, risks.risk), weights=risks.weight)),
        "calibration_slope": float(calibration_slope(risks.event, risks.risk, risks.weight)),
        "threshold": threshold,
    }


class Curves(Frozen):
    """On grids that depend on the cohort alone, so that splits can be averaged point by point."""

    sensitivity: list[float]  # at each of FALSE_ALARM_RATES
    predicted: list[float]  # in bins of equally many rows
    observed: list[float]
    thresholds: list[float]
    net_benefit: list[float]
    flag_all: list[float]

    @classmethod
    def of(cls, risks: EventRisks, event_share: float, cohort_rows: int) -> Self:
        ranking = known_ranking(risks)
        roc = np.append(0, ranking.false_alarm_rate), np.append(0, ranking.sensitivity)
        thresholds = np.linspace(0, min(round_limit(3 * event_share), _HIGHEST_THRESHOLD), 41)
        decision = decision_curve(risks, thresholds)
        predicted, observed = _bins(risks, 10 if cohort_rows >= ROWS_FOR_TEN_BINS else 5)
        return cls(
            sensitivity=np.interp(FALSE_ALARM_RATES, *roc).tolist(),
            predicted=predicted.tolist(),
            observed=observed.tolist(),
            thresholds=thresholds.tolist(),
            net_benefit=decision.model.y.tolist(),
            flag_all=decision.flag_all.tolist(),
        )

    @classmethod
    def mean(cls, splits: list[Self]) -> Self:
        return cls(
            **{
                name: np.mean([getattr(split, name) for split in splits], axis=0).tolist()
                for name in cls.model_fields
            }
        )


def _bins(risks: EventRisks, count: int) -> tuple[Floats, Floats]:
    risks = risks.take(risks.weight > 0)
    # Equal risks are dealt at random, since a file is often sorted by its outcome.
    order = np.lexsort((np.random.default_rng(0).random(len(risks.risk)), risks.risk))
    # A row at an edge is shared, so that no bin is empty.
    order = np.repeat(order, count).reshape(count, -1)
    predicted = np.average(risks.risk[order], axis=1, weights=risks.weight[order])
    return predicted, np.average(risks.event[order], axis=1, weights=risks.weight[order])


class SearchStep(NamedTuple):
    """One more point of a cell's convergence curve."""

    contender: int
    repeat: int
    evaluations: int
    best_loss: float


class Cell(Frozen):
    contender: int
    repeat: int
    error: str = ""
    figures: dict[int, dict[str, float]] = Field(default_factory=dict)  # by class
    curves: dict[int, Curves] = Field(default_factory=dict)
    steps: list[SearchStep] = Field(default_factory=list)
    networks_trained: int = 0


def run_cell(
    cohort: Cohort, plan: Plan, contender: int, repeat: int, watch: Watch = silent
) -> Cell:
    """A failure is a result too, so that it costs no other cell."""
    try:
        return _measured(cohort, plan, contender, repeat, watch)
    except Stopped:
        raise
    except Exception as error:
        return failed_cell(contender, repeat, error)


def failed_cell(contender: int, repeat: int, error: BaseException) -> Cell:
    # Any other exception's own message may quote the cohort.
    unexpected = f"Training ended unexpectedly ({type(error).__name__})."
    message = error.message if isinstance(error, InputError) else unexpected
    return Cell(contender=contender, repeat=repeat, error=message)


def _measured(cohort: Cohort, plan: Plan, contender: int, repeat: int, watch: Watch) -> Cell:
    recipe, steps = plan.contenders[contender].recipe, []

    def follow(event: Event) -> None:
        if isinstance(event, Generation) and recipe.optimizer != "none":
            steps.append(SearchStep(contender, repeat, event.evaluations, event.best_loss))
            watch(steps[-1])
        else:
            watch(None)

    split = plan.split(cohort, repeat, recipe.training_share)
    with ready_to_train(recipe):
        started = time.thread_time()
        model = fit(cohort.take(split.training), recipe, repeat, 1, follow)
        seconds = time.thread_time() - started
        predictions = predict_rows(cohort, [model], [split.held_out], as_then=True)
        whole = {"auc": auc_estimate(*predictions.each_class()).value, "seconds": seconds}
        risks = {event: predictions.of(event) for event in judged_classes(len(cohort.classes))}
        shares = cohort.class_shares
        return Cell(
            contender=contender,
            repeat=repeat,
            figures={k: whole | figures(one, model.threshold(k)) for k, one in risks.items()},
            curves={k: Curves.of(one, shares[k], len(cohort)) for k, one in risks.items()},
            steps=steps,
            networks_trained=model.networks_trained,
        )
