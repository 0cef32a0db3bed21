import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from pdrisk import api
from pdrisk.compare import cell as cells
from pdrisk.compare.cell import run_cell
from pdrisk.compare.finished_runs import SideBySide
from pdrisk.compare.results import Results
from pdrisk.demo import cardio as cardio_demo
from pdrisk.errors import InputError
from pdrisk.evaluate.difference import paired_difference
from pdrisk.training.fit import fit
from tests.compare.small import cardio, cohort_of, plan_of, untimed


def results_of(cohort, plan):
    return Results(plan, [run_cell(cohort, plan, *place) for place in plan.places], 1)


def test_a_method_seldom_beats_itself_under_another_seed():
    winners, gaps = 0, []
    for trial in range(20):
        plan = plan_of(10, trial, one={"seed": trial}, other={"seed": 100 + trial})
        results = results_of(cardio(trial, 200), plan)
        winners += results.verdict.winner is not None
        gaps.append(results.pairwise_tests[0].difference.value)
    assert winners <= 2
    assert np.count_nonzero(gaps) >= 18  # the seed did change the models


def test_a_crippled_method_loses():
    stalled = {"width": 1, "depth": 1, "skip": False, "learning_rate": 1e-9}
    plan = plan_of(10, sound={}, crippled={"model": "network", "fixed": stalled, "epochs": 1})
    results = results_of(cardio(patients=1500), plan)
    assert results.verdict.winner == "sound"


def test_a_cell_matches_scikit_learn_under_follow_up_weights():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    death, lost = rng.exponential(np.exp(-x)), rng.exponential(2, 400)
    table = pd.DataFrame({"x": x, "died": death < lost, "years": np.minimum(death, lost)})
    cohort = api.read_cohort(table, outcome="died", follow_up="years", horizon=1)
    plan = plan_of(one={}, other={})
    split = plan.split(cohort, 2)
    model = fit(cohort.take(split.training), plan.contenders[0].recipe, 2)
    held_out = cohort.take(split.held_out)
    event, risk = held_out.outcome, model.predict(held_out.patients).risk[:, 1]
    weights, flagged = {"sample_weight": held_out.weight}, risk >= model.threshold(1)
    expected = {
        "auc": metrics.roc_auc_score(event, risk, **weights),
        "brier": metrics.brier_score_loss(event, risk, **weights),
        "f1": metrics.f1_score(event, flagged, **weights),
        "mcc": metrics.matthews_corrcoef(event, flagged, **weights),
        "accuracy_at_half": metrics.accuracy_score(event, risk >= 0.5, **weights),
    }
    cell = run_cell(cohort, plan, 0, 2)
    assert (held_out.weight == 0).any()
    assert {name: cell.figures[1][name] for name in expected} == pytest.approx(expected)
    assert np.trapezoid(cell.curves[1].sensitivity, dx=0.01) == pytest.approx(expected["auc"], 0.01)


def test_three_classes_have_a_leaderboard_each(tmp_path):
    cohort = cohort_of(cardio_demo.make(400, 8, classes=3))
    api.compare(cohort, tmp_path / "out", models=["bayes"], repeats=2, candidates=8, jobs=1)
    board = pd.read_csv(tmp_path / "out" / "leaderboard.csv")
    assert list(board["class"].unique()) == list(cohort.classes) and board["synthetic"].all()
    assert board.groupby("contender")["auc"].nunique().tolist() == [1, 1]
    assert board["brier"].nunique() == 6


def test_an_lstm_is_compared_on_episodes():
    cohort = cohort_of(api.demo("pd-peritonitis", 200))
    plan = plan_of(1, lstm={"model": "lstm", "epochs": 3}, logistic={})
    results = api.compare(cohort, plan=plan, jobs=1).results()
    assert results.scores().notna().all(axis=None)
    assert results.verdict.headline == "There is too little to go on."


def test_one_failing_cell_is_shown_costs_no_other_and_is_tried_again(tmp_path, monkeypatch):
    cohort, plan = cardio(), plan_of(one={}, other={"model": "bayes"})

    def unlucky(rows, recipe, repeat, *rest):
        if (recipe.model, repeat) == ("bayes", 1):
            raise ValueError("a patient's value")
        return fit(rows, recipe, repeat, *rest)

    with monkeypatch.context() as patched:
        patched.setattr(cells, "fit", unlucky)
        results = api.compare(cohort, tmp_path / "out", plan=plan, jobs=1).results()
    assert results.failures() == [
        "other failed on split 2: Training ended unexpectedly (ValueError)."
    ]
    board = pd.read_csv(tmp_path / "out" / "leaderboard.csv", index_col="contender")
    assert board.loc[["one", "other"], ["repeats", "failed"]].to_numpy().tolist() == [
        [3, 0],
        [2, 1],
    ]
    assert results.pairwise_tests[0].shared == 2
    again = api.compare(cohort, tmp_path / "out", plan=plan, jobs=1).results()
    pd.testing.assert_frame_equal(untimed(again.table), untimed(results_of(cohort, plan).table))


def test_finished_runs_are_tested_on_the_rows_that_both_held_out():
    cohort, choices = cardio(patients=500), {"optimizer": "none", "jobs": 1}
    nested = api.train(cohort, model="bayes", validation="nested", **choices)
    holdout = api.train(cohort, model="tree", validation="holdout", **choices)
    both = SideBySide.of({"nested": nested, "holdout": holdout}, 1)
    rows = holdout.predictions.position
    expected = paired_difference(nested.predictions.of(1).take(rows), holdout.predictions.of(1))
    [pair] = both.pairwise_tests
    assert pair.shared == len(rows) == 100 and pair.p == pytest.approx(expected.p_value)
    assert "validated in different ways" in both.verdict.details[-1]
    elsewhere = api.train(cardio(1), model="bayes", validation="holdout", **choices)
    with pytest.raises(InputError, match="differ in their patients"):
        SideBySide.of({"nested": nested, "elsewhere": elsewhere}, 1)


def scored(*aucs):
    """From each contender's AUC on each split that it has had; None is a failure."""
    plan = plan_of(3, **{f"c{k}": {} for k in range(len(aucs))})
    names = [cells.column(one, cut) for one in cells.MEASURES for cut in ("", "_at_half")]
    return Results(
        plan,
        [
            cells.Cell(
                contender=k,
                repeat=split,
                error="Failed." * (auc is None),
                figures={} if auc is None else {1: dict.fromkeys(names, auc)},
            )
            for k, own in enumerate(aucs)
            for split, auc in enumerate(own)
        ],
        1,
    )


def test_the_leaderboard_is_in_the_order_of_the_figures_that_it_shows():
    under_way = scored([0.72, 0.65], [0.711]).leaderboard()
    assert under_way["auc"].tolist() == [0.72, 0.711]
    board = scored([0.6, None, 0.6], [0.59, 0.9, 0.59], [0.5, 0.8, 0.5]).leaderboard()
    assert board["contender"].tolist() == ["c1", "c2", "c0"]
