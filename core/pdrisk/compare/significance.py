"""Whether two contenders differ, when their splits share patients."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from pdrisk.compare.plan import TRAINING_SHARE
from pdrisk.evaluate.difference import Result, result_of
from pdrisk.evaluate.intervals import TAIL, Estimate
from pdrisk.support.arrays import Floats

ALPHA = 2 * TAIL
OVERLAP = (1 - TRAINING_SHARE) / TRAINING_SHARE
DECIMALS = 12  # past these, rounding error would break ties between splits
# Up to here scipy too counts every pattern of signs, but with ties it takes up to a second a pair.
MOST_COUNTED = 13


@dataclass(frozen=True)
class PairwiseTest:
    first: str
    second: str
    shared: int  # the splits, or the rows, on which both were tested
    difference: Estimate  # the first less the second
    p: float
    wilcoxon_p: float = np.nan
    splits_agreeing: int = 0  # with the sign of the difference
    p_holm: float = np.nan
    wilcoxon_p_holm: float = np.nan

    @property
    def result(self) -> Result:
        """For the first, on a measure where higher is better."""
        if np.isnan(self.p_holm):
            return "untested"
        return result_of(self.difference.value, self.p_holm < ALPHA)

    def flipped(self) -> Self:
        ours = self.difference
        theirs = Estimate(-ours.value, -ours.high, -ours.low)
        return replace(self, first=self.second, second=self.first, difference=theirs)


def against(pairwise_tests: Sequence[PairwiseTest], name: str) -> dict[str, PairwiseTest]:
    """Each other contender's test against this one, which comes second. Holm covers those alone."""
    both_ways = [*pairwise_tests, *(pair.flipped() for pair in pairwise_tests)]
    own = with_holm([pair for pair in both_ways if pair.second == name])
    return {pair.first: pair for pair in own}


def each_against_the_rest(pairwise_tests: Sequence[PairwiseTest]) -> list[PairwiseTest]:
    """Every pair, with Holm's correction over all the tests of its first."""
    rivals = {name: against(pairwise_tests, name) for name in {one.first for one in pairwise_tests}}
    return [rivals[pair.first][pair.second].flipped() for pair in pairwise_tests]


def corrected_t(values: Floats) -> tuple[Estimate, float]:
    """The mean over splits with its interval, and the p of its being 0 (Nadeau and Bengio).

    Splits share patients, so more of them never shrink the variance below a floor.
    """
    values = values[~np.isnan(values)]
    count = len(values)
    if count < 2:
        return Estimate(*values.tolist()), np.nan
    mean = float(values.mean())
    if np.ptp(values.round(DECIMALS)) == 0:
        # Small held-out sets can agree exactly by chance, and then only the signs are evidence.
        return Estimate(mean), 2.0 ** (1 - count) if round(mean, DECIMALS) else 1.0
    error = float(np.sqrt((1 / count + OVERLAP) * values.var(ddof=1)))
    reach = float(stdtrit(count - 1, 1 - TAIL)) * error
    p = float(2 * stdtr(count - 1, -abs(mean) / error))
    return Estimate(mean, mean - reach, mean + reach), p


def share_estimate(values: Floats) -> Estimate:
    """The same mean and interval, for a measure that runs from 0 to 1."""
    mean, _ = corrected_t(values)
    return Estimate(*np.clip([mean.value, mean.low, mean.high], 0, 1).tolist())


def wilcoxon(differences: Floats) -> float:
    """The two-sided signed-rank p, which takes the splits to be independent."""
    moved = differences[differences != 0]
    if len(differences) < 2 or not len(moved):
        return np.nan if len(differences) < 2 else 1.0
    if len(differences) > MOST_COUNTED:
        from scipy import stats

        return float(stats.wilcoxon(differences).pvalue)
    ranks = pd.Series(np.abs(moved)).rank().to_numpy()
    sums = (np.arange(2 ** len(moved))[:, None] >> np.arange(len(moved)) & 1) @ ranks
    smaller = min(ranks[moved > 0].sum(), ranks[moved < 0].sum())
    return min(1.0, 2 * float(np.mean(sums <= smaller)))


def holm(p: Sequence[float]) -> Floats:
    """An undefined test stays so, and does not count."""
    values = np.array(p, float)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    stepped = np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1))
    values[order] = np.minimum(stepped, 1)
    return values


def with_holm(pairwise_tests: Sequence[PairwiseTest]) -> list[PairwiseTest]:
    ours = holm([one.p for one in pairwise_tests])
    theirs = holm([one.wilcoxon_p for one in pairwise_tests])
    return [
        replace(pair, p_holm=p, wilcoxon_p_holm=wilcoxon_p)
        for pair, p, wilcoxon_p in zip(pairwise_tests, ours.tolist(), theirs.tolist(), strict=True)
    ]


def pairwise_over_splits(
    scores: pd.DataFrame, pairs: Iterable[Sequence[str]] | None = None
) -> list[PairwiseTest]:
    """From a table of splits by contenders. Holm's correction covers the `pairs`, if given."""
    pairwise_tests = []
    for first, second in combinations(scores.columns, 2) if pairs is None else pairs:
        gaps = (scores[first] - scores[second]).dropna().to_numpy().round(DECIMALS)
        agreeing = int((gaps * gaps.sum() > 0).sum())
        pairwise_tests.append(
            PairwiseTest(first, second, len(gaps), *corrected_t(gaps), wilcoxon(gaps), agreeing)
        )
    return each_against_the_rest(pairwise_tests) if pairs is None else with_holm(pairwise_tests)
