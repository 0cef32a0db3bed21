"""Who leads a comparison, who is close and who is behind. wording/comparison.py says it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from pdrisk.compare.significance import PairwiseTest, against, with_holm
from pdrisk.evaluate.difference import Result
from pdrisk.evaluate.intervals import Estimate

Caution = Literal["validated_differently", "saved_model"]


@dataclass(frozen=True)
class Standings:
    aucs: Mapping[str, Estimate]  # best first
    leader: str | None  # None: no two could be compared
    against_leader: Mapping[str, PairwiseTest]  # in which the leader comes second
    beat_baseline: Sequence[str] | None = None  # None: the question does not arise
    beat_random_search: Sequence[str] | None = None
    cautions: Sequence[Caution] = ()

    @classmethod
    def of(
        cls,
        aucs: Mapping[str, Estimate],
        pairwise_tests: Sequence[PairwiseTest],
        baseline: str | None = None,
        random_twins: Mapping[str, str] | None = None,
        cautions: Sequence[Caution] = (),
    ) -> Self:
        rivals = {name: against(pairwise_tests, name) for name in aucs}
        tested = [
            name for name in aucs if any(one.result != "untested" for one in rivals[name].values())
        ]
        if not tested:
            return cls(aucs, None, {}, cautions=cautions)
        # Runs hold out different rows, so the highest AUC can still lose on those that are shared.
        leader = min(tested, key=lambda name: len(_better(list(rivals[name].values()))))
        beat_baseline = None
        if baseline in tested and baseline != leader:
            beat_baseline = _better(list(rivals[baseline].values()))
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
        from pdrisk.wording.comparison import headline

        return headline(self)

    @property
    def details(self) -> list[str]:
        from pdrisk.wording.comparison import details

        return details(self)


def _better(pairwise_tests: Sequence[PairwiseTest]) -> list[str]:
    return [one.first for one in pairwise_tests if one.result == "better"]
