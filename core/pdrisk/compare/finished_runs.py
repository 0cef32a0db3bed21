"""Finished runs on the same patients and outcome, side by side. Their variables may differ."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from pdrisk.compare.cell import Curves, figures
from pdrisk.compare.significance import PairwiseTest, each_against_the_rest
from pdrisk.compare.standings import Standings
from pdrisk.errors import InputError
from pdrisk.evaluate.difference import macro_difference
from pdrisk.evaluate.discrimination import auc_estimate
from pdrisk.evaluate.intervals import SMALLEST_SHOWN, Estimate
from pdrisk.storage.cohort_file import outcomes_fingerprint
from pdrisk.storage.run import Run


@dataclass(frozen=True)
class SideBySide:
    """Each run's figures are from all of its held-out rows; a pair's test uses those that both held out."""

    aucs: dict[str, Estimate]  # best first
    figures: dict[str, dict[str, float]]  # at each run's own threshold
    curves: dict[str, Curves]
    pairwise_tests: list[PairwiseTest]
    verdict: Standings

    @classmethod
    def of(cls, runs: Mapping[str, Run], event: int) -> Self:
        if len({outcomes_fingerprint(run.cohort) for run in runs.values()}) > 1:
            raise InputError(
                "These runs differ in their patients or their outcome. Choose runs that share both."
            )
        cohort = next(iter(runs.values())).cohort
        aucs = {name: auc_estimate(*run.predictions.each_class()) for name, run in runs.items()}
        aucs = dict(sorted(aucs.items(), key=lambda item: -np.nan_to_num(item[1].value)))
        pairwise_tests = each_against_the_rest(
            [_pairwise_test(runs, *pair) for pair in combinations(aucs, 2)]
        )
        share = float(cohort.class_shares[event])
        risks = {name: run.predictions.of(event) for name, run in runs.items()}
        thresholds = {
            name: run.threshold(run.view().but(event=event)) for name, run in runs.items()
        }
        return cls(
            aucs,
            {name: figures(risks[name], thresholds[name]) for name in aucs},
            {name: Curves.of(one, share, len(cohort)) for name, one in risks.items()},
            pairwise_tests,
            Standings.of(aucs, pairwise_tests, cautions=_cautions(runs)),
        )


def _pairwise_test(runs: Mapping[str, Run], first: str, second: str) -> PairwiseTest:
    both = runs[first].predictions, runs[second].predictions
    rows, *own = np.intersect1d(both[0].position, both[1].position, return_indices=True)
    shared = runs[first].cohort.take(rows)
    classes = len(shared.classes)
    if not len(rows) or (
        np.bincount(shared.outcome[shared.weight > 0], minlength=classes).min() < SMALLEST_SHOWN
    ):
        return PairwiseTest(first, second, len(rows), Estimate(), np.nan)
    ours, theirs = (
        [replace(risks.take(places), weight=shared.weight) for risks in side.each_class()]
        for side, places in zip(both, own, strict=True)
    )
    difference = macro_difference(ours, theirs)
    return PairwiseTest(first, second, len(rows), difference.auc, difference.p_value)


def _cautions(runs: Mapping[str, Run]) -> list[str]:
    said = []
    if len({run.job.validation for run in runs.values()}) > 1:
        said.append(
            "These runs were validated in different ways, so some may have had a harder test."
        )
    if any(run.job.kind == "external" for run in runs.values()):
        said.append(
            "A saved model is only judged fairly here if it was not trained on these patients."
        )
    return said
