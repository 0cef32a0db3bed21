"""How near the presets come to a known true risk, and how long they take. All synthetic."""

import numpy as np

from benchmarks.timing import synthetic, timed_with_memory
from pdrisk import api
from pdrisk.evaluate.calibration import calibration_slope
from pdrisk.evaluate.discrimination import auc
from pdrisk.evaluate.triage import triage
from pdrisk.storage.evaluation import drivers
from pdrisk.training.fit import fit
from pdrisk.training.libraries import ready_to_train
from pdrisk.training.presets import make_recipe


def against_truth(cohort, truth, **choices):
    seconds, peak, run = timed_with_memory(lambda: api.train(cohort, effort="quick", **choices))
    held_out, metrics = run.predictions, run.metrics
    best = auc(held_out.outcome == 1, truth[held_out.position], held_out.weight)
    print(
        f"{run.job.title} on {len(cohort):,} rows: AUC {metrics['auc']:.3f}, true risk {best:.3f}, "
        f"logistic {metrics['logistic']['auc']:.3f}; {seconds:.0f} s, {peak:.1f} GB",
        flush=True,
    )
    return run


def cardio(patients: int, variables: int) -> None:
    cohort, truth = synthetic(patients, variables)
    against_truth(cohort, truth)
    run = against_truth(cohort, truth, preset="pro-pd")
    planted = api.demo("pd-cardio", 100, variables).drivers
    reasons = drivers(run, 1).reasons
    top = np.array(reasons.names)[reasons.leading(10)]
    selected = [name for name, share in run.model.selected.items() if share > 0.5]
    print(
        f"  planted drivers: {np.isin(top, planted).sum()} of the top 10 by SHAP, "
        f"{np.isin(selected, planted).sum()} of {len(selected)} selected"
    )


def small_and_wide() -> None:
    cohort, _ = synthetic(13_000, 139, seed=1)
    test, slopes = cohort.take(np.arange(3000, 13_000)), []
    for seed in range(10):
        model = fit(
            cohort.take(np.arange(300) + 300 * seed),
            make_recipe("pro-pd", effort="quick", seed=seed),
            jobs=2,
        )
        slopes.append(
            calibration_slope(
                test.outcome == 1, model.predict(test.patients).risk[:, 1], test.weight
            )
        )
    print(
        f"Pro-PD on 300 x 139: median calibration slope {np.median(slopes):.2f} of {np.sort(slopes).round(2)}",
        flush=True,
    )


def episodes() -> None:
    run = against_truth(*synthetic(15_800, None, name="pd-peritonitis"), preset="peritonitis-lstm")
    for loss, predictions in (("weighted", run.predictions), ("plain", run.other_loss)):
        risks = predictions.of(1)
        missed = triage(risks.uncalibrated(), 0.5).rates.fnr.value
        print(
            f"  {loss} loss: {missed:.1%} missed at a score of 0.5; "
            f"mean risk {risks.risk.mean():.1%}, observed {run.metrics['observed_risk']:.1%}"
        )


def main() -> None:
    with ready_to_train(make_recipe()):
        cardio(2500, 40)
        cardio(7539, 139)
        small_and_wide()
        episodes()
