"""Who won, who ties and who is behind, in plain words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pdrisk.compare.significance import PairwiseTest, against
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.verdict import SUSPICIOUS_AUC
from pdrisk.support.phrases import joined

MATTERS = 0.01  # in AUC
_DECIDED = ("better", "worse")


class ComparisonVerdict(NamedTuple):
    """Plain text."""

    headline: str
    details: list[str]
    winner: str | None = None  # only one that beat every other


def verdict(
    aucs: Mapping[str, Estimate],
    pairwise_tests: Sequence[PairwiseTest],
    baseline: str | None = None,
    random_twins: Mapping[str, str] | None = None,
) -> ComparisonVerdict:
    """`aucs` come best first."""
    results = {name: _by_result(against(pairwise_tests, name)) for name in aucs}
    tested = [name for name, rivals in results.items() if set(rivals) - {"untested"}]
    if not tested:
        return ComparisonVerdict(
            "There is too little to go on.",
            [
                "No two of them were tested on enough of the same patients and splits to be compared."
            ],
        )
    leader = min(tested, key=lambda name: len(results[name].get("better", [])))
    behind, untested = (results[leader].get(one, []) for one in ("worse", "untested"))
    tied = [name for name in aucs if name not in (leader, *behind, *untested)]
    with_leader = against(pairwise_tests, leader)
    details = [
        f"{leader} leads, with an AUC of {aucs[leader].text('.3f')}. That figure is flattered by "
        f"having been picked from {len(aucs)}: expect a little less in new patients."
    ]
    if aucs[leader].low <= 0.5:
        details.append("Even the leader is not shown to beat a coin toss.")
    if tied:
        headline = _tie(
            [leader, *tied], len(aucs), any(d.result in _DECIDED for d in pairwise_tests)
        )
        if len(tied) > 1 and (behind or untested):
            details.append(f"Tied with the leader: {joined(tied)}.")
        details.append(_meaning_of_a_tie([with_leader[name] for name in tied]))
        if behind:
            slight = max(-with_leader[name].difference.value for name in behind) < MATTERS
            how = (
                "Behind the leader, by too little to matter"
                if slight
                else "Clearly behind the leader"
            )
            details.append(f"{how}: {joined(behind)}.")
    else:
        margin = min(-with_leader[name].difference.value for name in behind)
        headline = f"{leader} {'leads those that could be tested' if untested else 'wins'}"
        headline += ", though by too little to matter." if margin < MATTERS else "."
        details.append(f"It beats {joined(behind)} by more than chance explains.")
    if baseline in tested and leader != baseline:
        better = results[baseline].get("better", [])
        steadier = " That lead is smaller than the leader's, but steadier."
        details.append(
            _beating(better, "logistic regression")
            + steadier * bool(better and leader not in better)
        )
    if twins := {name: twin for name, twin in (random_twins or {}).items() if name in tested}:
        better = [name for name, twin in twins.items() if name in results[twin].get("better", [])]
        details.append(_beating(better, "random search on the same budget", "No optimizer"))
    if untested:
        details.append(f"Too few shared results to set against the leader: {joined(untested)}.")
    if aucs[leader].value > SUSPICIOUS_AUC:
        details.append("So high an AUC is rare: was everything known when you would predict?")
    return ComparisonVerdict(headline, details, None if tied or untested else leader)


def _by_result(pairwise_tests: Mapping[str, PairwiseTest]) -> dict[str, list[str]]:
    rivals: dict[str, list[str]] = {}
    for name, pair in pairwise_tests.items():
        rivals.setdefault(pair.result, []).append(name)
    return rivals


def _tie(tied: list[str], everyone: int, some_differ: bool) -> str:
    """The leader comes first. Two who each tie with it may still differ from one another."""
    if len(tied) == 2:
        return f"No clear winner: {joined(tied)} tie."
    if len(tied) == everyone and some_differ:
        return f"No clear winner: the leader ties with each of the other {everyone - 1}."
    count = f"all {everyone}" if len(tied) == everyone else f"{len(tied)} of the {everyone}"
    return f"No clear winner: {count} tie."


def _meaning_of_a_tie(with_leader: list[PairwiseTest]) -> str:
    widest = max((-one.difference.low for one in with_leader if one.difference.low < 0), default=0)
    room = f": the gap in AUC could be as wide as {widest:.2f}" * (MATTERS <= widest < 0.5)
    return f"A tie means that there is too little data to tell them apart, not that they are equal{room}."


def _beating(names: list[str], rival: str, nobody: str = "None") -> str:
    if not names:
        return f"{nobody} is shown to beat {rival}."
    return f"{joined(names)} beat{'s' * (len(names) == 1)} {rival}."
