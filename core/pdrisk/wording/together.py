"""What is said of models that several units made together."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.random_effects import random_effects
from pdrisk.storage.run import Run
from pdrisk.support.phrases import counted, joined
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.risks import in_quotes

FIGURES = {
    "auc": "AUC",
    "observed_expected": "Observed over expected",
    "calibration_slope": "Calibration slope",
}
SUMMARY = "All units (random effects)"
POOLED = (
    "The pooled model is the mean of the units' models on the scale of log-odds or log hazards, "
    "each weighted by its number of patients with the event. Its level of risk is the mean of "
    "theirs. No patient's row left a unit. The pooled model itself has been tested on nobody, "
    "and none of these figures is its own."
)
SUMMARIES = (
    "The summaries are random-effects means, by restricted maximum likelihood, of the logit of the "
    "AUC, the logarithm of observed over expected, and the slope. Their 95% intervals are Hartung "
    "and Knapp's, never narrower than the usual ones, and are wide when the units are few."
)


class Forest(NamedTuple):
    """For each figure, each unit's estimate and then their summary."""

    title: str
    units: list[str]
    figures: dict[str, list[Estimate]]

    @property
    def table(self) -> pd.DataFrame:
        texts = {FIGURES[name]: [one.text() for one in each] for name, each in self.figures.items()}
        return pd.DataFrame({"Unit": self.units, **texts})


def forests(models: Mapping[str, RiskModel]) -> list[Forest]:
    """Of the figures that the units exported with their models."""
    kinds = {
        "The models that each unit was sent, on its patients (external validation)": {
            name: one.others_here for name, one in models.items() if one.others_here
        },
        "Each unit's own model, calibrated there, on its held-out patients": {
            name: one.tested[0] for name, one in models.items() if one.tested
        },
    }
    found = []
    for title, tested in filter(lambda kind: kind[1], kinds.items()):
        units = [f"{name}, {counted(one.patients, 'patient')}" for name, one in tested.items()]
        figures = {name: [one.estimate(name) for one in tested.values()] for name in FIGURES}
        if len(units) > 1:
            units.append(SUMMARY)
            figures = {name: [*each, random_effects(name, each)] for name, each in figures.items()}
        found.append(Forest(title, units, figures))
    return found


def model_title(model: RiskModel) -> str:
    if (together := model.together) is None:
        return model.recipe.title
    if together.pooled:
        return f"The mean of {len(together.lenders) + 1} units' models"
    return f"{model.recipe.title}, with {counted(len(together.lenders), 'other model')}"


def _three_blocks(run: Run) -> dict[str, Any]:
    """Figures on the same patients. Without `together` if the lead's model was only tested."""
    metrics = run.metrics
    if "others" not in metrics:
        return {}
    blocks = {"Ours alone": metrics.get("alone", metrics), "Theirs alone": metrics["others"]}
    return blocks | ({"Together": metrics} if "alone" in metrics else {})


def three_figures(run: Run) -> dict[str, Estimate]:
    return {title: Estimate.from_json(block, "auc") for title, block in _three_blocks(run).items()}


def gain(run: Run) -> str:
    if "alone" not in run.metrics:
        return ""
    gap = Estimate.from_json(run.metrics["alone"], "auc_difference")
    proof = "" if gap.excludes(0) else ", and chance could explain it"
    return f"Learning together changes the AUC by {gap.text('.3f')}{proof}."


def three_figures_table(run: Run) -> pd.DataFrame:
    rows = {
        title: [Estimate.from_json(block, name).text() for name in FIGURES]
        for title, block in _three_blocks(run).items()
    }
    return pd.DataFrame(rows, list(FIGURES.values())).T.rename_axis("Model").reset_index()


def lenders_table(run: Run, named: bool = True) -> pd.DataFrame:
    """A file's name may say where a unit is, so a document numbers them."""
    together = run.model.together
    assert together is not None
    rows = [
        {
            "Model": name if named else f"Unit {number}",
            "Its events": f"{lender.events:,}",
            "Share": f"{lender.share:.0%}" if lender.share else "None: it did not help",
            "AUC here": Estimate.from_json(block, "auc").text(),
            "Observed over expected": Estimate.from_json(block, "observed_expected").text(),
            "Its variables with no match here": "; ".join(lender.lacking) or "None",
        }
        for number, (name, lender, block) in enumerate(
            zip(run.job.borrowed, together.lenders, run.metrics["others"]["each"], strict=True), 2
        )
    ]
    return pd.DataFrame(rows)


def unmatched(model: RiskModel) -> str:
    """Empty if every borrowed model gets all of its variables."""
    lenders = model.together.lenders if model.together else ()
    if not (names := list(dict.fromkeys(name for one in lenders for name in one.lacking))):
        return ""
    return (
        f"{in_quotes(names)} had no match among this model's variables. A unit's model that reads "
        f"{'it' if len(names) == 1 else 'one'} is given its own median or commonest category."
    )


def together_methods(model: RiskModel) -> str:
    if (together := model.together) is None:
        return ""
    lenders = together.lenders
    lacking = unmatched(model)
    if together.pooled:
        said = [
            f"The model was the mean of {len(lenders) + 1} units' models on the scale of log-odds or "
            f"log hazards, each weighted by its patients with the event ({model.schema.events:,} in "
            "all). Its level of risk was the mean of theirs. No patient's row left a unit.",
            lacking,
            "The model that gave it its variables had been built as follows.",
        ]
    else:
        said = [
            f"That local model was then averaged with {counted(len(lenders), 'finished model')} from "
            "other units, on the scale of log-odds or log hazards. Only model files were exchanged, "
            f"and no patient's row. They had learned from {joined([f'{one.events:,}' for one in lenders])} "
            "patients with the event. The shares started in proportion to the events, and moved as "
            "far as the local out-of-fold loss justified: theirs became "
            f"{joined([f'{one.share:.0%}' for one in lenders])}. The average was calibrated on the "
            "local out-of-fold predictions.",
            lacking,
        ]
    return " ".join(filter(None, said))
