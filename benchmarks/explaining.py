"""SHAP for one patient against shap's own explainers, on the same model and reference rows.

Error is the summed absolute difference from the truth over the truth's summed size. The truth is
our own estimator with 60 times the walks; tests/ holds that estimator to shap's exact explainer.
"""

import logging
from unittest.mock import patch

import numpy as np
import shap

from benchmarks.timing import say, synthetic, timed
from pdrisk.explain import shapley
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.recipe import Recipe

PATIENTS = 4


def compare(rows: int, variables: int, model_name: str) -> None:
    cohort, _ = synthetic(rows, variables, seed=12)
    model = fit(cohort, Recipe(model=model_name, effort="quick"))
    few, reference, owner = (
        cohort.patients.take(np.arange(PATIENTS)),
        model.reference,
        model.encoder.owner,
    )
    inputs, start = model.ensemble.inputs(few).astype(np.float32), reference.rows.astype(np.float32)
    with patch.object(shapley, "FEWEST_POINTS", 60 * 2 * variables * len(start)):
        truth = shapley.Explainer(model).reasons(few).contributions

    def value(patient):
        def risk(masks):
            mixed = np.where(masks[:, None, owner] > 0.5, patient, start).reshape(-1, len(patient))
            return model.risks(mixed).risk[:, 1].reshape(len(masks), -1) @ reference.weight

        return risk

    none, every = np.zeros((1, variables)), np.ones((1, variables))
    explainers = {
        "ours": lambda k: shapley.Explainer(model).reasons(few, np.array([k])).contributions[0],
        "Kernel": lambda k: shap.KernelExplainer(value(inputs[k]), none).shap_values(
            every[0], l1_reg=False, silent=True
        ),
        "Permutation": lambda k: shap.PermutationExplainer(value(inputs[k]), none, seed=k)(
            every, silent=True
        ).values[0],
    }
    results = {}
    for name, explain in explainers.items():
        explain(0)  # compiles whatever it needs
        seconds, values = timed(
            lambda explain=explain: np.array([explain(k) for k in range(PATIENTS)])
        )
        results[name] = seconds / PATIENTS, np.abs(values - truth).sum() / np.abs(truth).sum()
    ours, our_error = results.pop("ours")
    for name, (theirs, error) in results.items():
        say(
            f"{model_name} with {variables} variables, against {name}",
            theirs,
            ours,
            f"error {error:.1%} against ours {our_error:.1%}",
        )


def main() -> None:
    logging.getLogger("shap").setLevel(logging.WARNING)
    with ready_to_train(Recipe()):
        for size in ((400, 13), (2500, 40), (7539, 139)):
            for model in ("network", "blend"):
                compare(*size, model)
