"""Who leads a comparison, who is close and who is behind, with the sentences that say so."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from pdrisk.compare.significance import PairwiseTest, against, with_holm
from pdrisk.evaluate.difference import CLOSE, Result
from pdrisk.evaluate.intervals import Estimate
from pdrisk.evaluate.verdict import AUC_MATTERS, SUSPICIOUS_AUC
from pdrisk.support.phrases import joined

_UNINFORMATIVE = 0.5  # a bound on a gap in AUC that is as wide as this says nothing


@dataclass(frozen=True)
class Standings:
    aucs: Mapping[str, Estimate]  # best first
    leader: str | None  # None: no two could be compared
    against_leader: Mapping[str, PairwiseTest]  # in which the leader comes second
    beat_baseline: Sequence[str] | None = None  # None: the question does not arise
    beat_random_search: Sequence[str] | None = None
    cautions: Sequence[str] = ()  # sentences

    @classmethod
    def of(
        cls,
        aucs: Mapping[str, Estimate],
        pairwise_tests: Sequence[PairwiseTest],
        baseline: str | None = None,
        random_twins: Mapping[str, str] | None = None,
        cautions: Sequence[str] = (),
    ) -> Self:
        rivals = {name: against(pairwise_tests, name) for name in aucs}
        tested = [
            name for name in aucs if any(one.result != "untested" for one in rivals[name].values())
        ]
        if not tested:
            return cls(aucs, None, {}, cautions=cautions)
        # Runs hold out different rows, so the highest AUC can still lose on those that are shared.
        leader = min(tested, key=lambda name: len(_better(rivals[name].values())))
        beat_baseline = None
        if baseline in tested and baseline != leader:
            beat_baseline = _better(rivals[baseline].values())
        twins = [
            rivals[twin][name] for name, twin in (random_twins or {}).items() if name in tested
        ]
        return cls(
            aucs,
            leader,
            {name: rivals[leader][name] for name in aucs if name != leader},
            beat_baseline,
            _better(with_holm(twins)) if twins else None,
            cautions,
        )

    def found(self, *results: Result) -> list[PairwiseTest]:
        """The tests against the leader that ended so."""
        return [one for one in self.against_leader.values() if one.result in results]

    @property
    def winner(self) -> str | None:
        """Only one that beat every other."""
        return self.leader if len(self.found("worse")) == len(self.against_leader) else None

    @property
    def headline(self) -> str:
        leader, close = self.leader, self.found("tie")
        if leader is None:
            return "There is too little to go on."
        if len(close) == 1:
            return f"No clear winner: {leader} and {close[0].first} are not shown to differ."
        if close:
            count, everyone = len(close) + 1, len(self.aucs)
            who = f"all {everyone}" if count == everyone else f"{count} of the {everyone}"
            return f"No clear winner: {who} are close, and not shown to differ."
        if self.found("behind", "ahead", "better"):
            return f"No clear winner: {leader} leads, but chance could explain it."
        claim = "wins" if self.winner else "leads those that could be tested"
        if min(_gaps(self.found("worse"))) < AUC_MATTERS:
            return f"{leader} {claim}, though by too little to matter."
        return f"{leader} {claim}."

    @property
    def details(self) -> list[str]:
        if self.leader is None:
            return [
                "No two of them were tested on enough of the same patients and splits to be compared.",
                *self.cautions,
            ]
        auc = self.aucs[self.leader]
        said = [
            f"{self.leader} leads, with an AUC of {auc.text('.3f')}. That figure is flattered by "
            f"having been picked from {len(self.aucs)}: expect a little less in new patients."
        ]
        if auc.low <= 0.5:
            said.append("Even the leader is not shown to beat a coin toss.")
        said += _against_the_leader(self) + _against_the_defaults(self)
        if auc.value > SUSPICIOUS_AUC:
            said.append("So high an AUC is rare: was everything known when you would predict?")
        return [*said, *self.cautions]


def _better(pairwise_tests: Iterable[PairwiseTest]) -> list[str]:
    return [one.first for one in pairwise_tests if one.result == "better"]


def _against_the_leader(standings: Standings) -> list[str]:
    said = []
    if close := standings.found("tie"):
        said.append(f"Within {CLOSE} of the leader: {_names(close)}. {_not_equal(close)}")
    if worse := standings.found("worse"):
        if max(_gaps(worse)) < AUC_MATTERS:
            said.append(f"Behind the leader, by too little to matter: {_names(worse)}.")
        else:
            said.append(f"Clearly behind the leader, {_by(worse)}: {_names(worse)}.")
    if behind := standings.found("behind"):
        said.append(f"Behind the leader, {_by(behind)}: {_names(behind)}. {_unproven(behind)}")
    if ahead := standings.found("ahead", "better"):
        said.append(f"Ahead of the leader where both were tested, {_by(ahead)}: {_names(ahead)}.")
    if untested := standings.found("untested"):
        said.append(f"Too few shared results to set against the leader: {_names(untested)}.")
    return said


def _not_equal(close: Sequence[PairwiseTest]) -> str:
    widest = max((-one.difference.low for one in close if one.difference.low < 0), default=0)
    if AUC_MATTERS <= widest < _UNINFORMATIVE:
        return f"That does not make them equal: the true gap could be as wide as {widest:.2f}."
    return "That does not make them equal."


def _unproven(behind: Sequence[PairwiseTest]) -> str:
    if all(one.difference.high < 0 for one in behind):
        return "That is probably real, but with this many contenders chance is not ruled out."
    return "There is too little data to rule out chance."


def _against_the_defaults(standings: Standings) -> list[str]:
    said = []
    if (better := standings.beat_baseline) is not None:
        sentence = _beating(better, "logistic regression", "None")
        if better and standings.leader not in better:
            sentence += " That lead is smaller than the leader's, but steadier."
        said.append(sentence)
    if (better := standings.beat_random_search) is not None:
        said.append(_beating(better, "random search on the same budget", "No optimizer"))
    return said


def _beating(names: Sequence[str], rival: str, nobody: str) -> str:
    if not names:
        return f"{nobody} is shown to beat {rival}."
    return f"{joined(names)} {'beats' if len(names) == 1 else 'beat'} {rival}."


def _names(pairwise_tests: Sequence[PairwiseTest]) -> str:
    return joined([one.first for one in pairwise_tests])


def _gaps(pairwise_tests: Sequence[PairwiseTest]) -> list[float]:
    return [abs(one.difference.value) for one in pairwise_tests]


def _by(pairwise_tests: Sequence[PairwiseTest]) -> str:
    gaps = _gaps(pairwise_tests)
    sizes = " to ".join(dict.fromkeys(f"{gap:.3f}" for gap in (min(gaps), max(gaps))))
    least = min(pairwise_tests, key=lambda one: one.splits_agreeing / one.shared)
    if not least.splits_agreeing:  # finished runs have no splits
        return f"by {sizes}"
    if least.splits_agreeing == least.shared:
        return f"by {sizes} on average and in every split"
    return f"by {sizes} on average and in at least {least.splits_agreeing} of the {least.shared} splits"
