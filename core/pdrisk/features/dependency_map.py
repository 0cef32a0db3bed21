"""Pro-PD's dependency map: group the variables that go together, and drop those that add nothing."""

from typing import Self

import numpy as np
import pandas as pd

from pdrisk.arrays import Bools, Floats, Ints
from pdrisk.cohort.cohort import Cohort
from pdrisk.features.association import associations
from pdrisk.features.mapping import mapping_scores
from pdrisk.frozen import Array, Frozen

STRONG = 0.3
NEAR_DUPLICATE = 0.95
FALSE_DISCOVERY = 0.05
FEWEST_KEPT = 3


class DependencyMap(Frozen):
    names: tuple[str, ...]
    strength: Array  # (variables, variables), from 0 to 1
    dependent: Array  # strong, and significant after false-discovery control
    order: Array  # the variables with each group's members side by side
    group: Array
    mapping: Array  # each variable's share of the contribution to the outcome
    proven: Array  # tells more about the outcome than any shuffled copy does
    dropped: dict[str, str]  # name → reason

    @classmethod
    def fit(cls, cohort: Cohort, rng: np.random.Generator) -> Self:
        names = tuple(variable.name for variable in cohort.patients.variables)
        strength, p_value = associations(cohort.patients)
        dependent = (strength >= STRONG) & (p_value < FALSE_DISCOVERY)
        order, group = _clusters(strength * dependent)
        real, shuffled = mapping_scores(cohort, rng)
        proven = real > np.abs(shuffled).max()
        proven[np.argsort(-real, kind="stable")[:FEWEST_KEPT]] = True
        credit = np.maximum(real, 0)
        return cls(
            names=names,
            strength=strength.astype(np.float32),
            dependent=dependent,
            order=order,
            group=group,
            mapping=credit / (credit.sum() or 1),
            proven=proven,
            dropped=_dropped(names, strength * dependent, group, real, proven),
        )

    @property
    def kept(self) -> Bools:
        return np.array([name not in self.dropped for name in self.names])

    def groups(self) -> list[Ints]:
        """Each group's members, from the largest group down to the variables that stand alone."""
        ordered = self.group[self.order]
        groups = [self.order[ordered == group] for group in np.unique(ordered)]
        return sorted(groups, key=len, reverse=True)

    def verdicts(self) -> pd.DataFrame:
        """The dropped variables first. Groups are numbered in the order of `groups`."""
        number = {
            member: place
            for place, members in enumerate(self.groups(), 1)
            for member in members
            if len(members) > 1
        }
        table = pd.DataFrame(
            {
                "Variable": self.names,
                "Group": pd.Series(number, range(len(self.names)), "Int64"),
                "Mapping score": 100 * self.mapping,
                "Verdict": np.where(self.kept, "Kept", "Dropped"),
                "Why": [self.dropped.get(name, "") for name in self.names],
            }
        )
        return table.sort_values(["Verdict", "Mapping score"], ascending=[True, False])

    def pairs(self, most: int = 200) -> pd.DataFrame:
        """The most strongly associated pairs, with both scores in per cent."""
        first, second = np.triu_indices(len(self.names), 1)
        strongest = np.argsort(-self.strength[first, second], kind="stable")[:most]
        first, second, names = first[strongest], second[strongest], np.array(self.names)
        return pd.DataFrame(
            {
                "Variable": names[first],
                "Other variable": names[second],
                "Dependent": np.where(self.dependent[first, second], "Yes", "No"),
                "Dependency score": 100 * self.strength[first, second],
                "Mapping score": 100 * self.mapping[first],
                "Other's mapping score": 100 * self.mapping[second],
            }
        )


def _clusters(strength: Floats) -> tuple[Ints, Ints]:
    from scipy.cluster import hierarchy

    if len(strength) == 1:
        return np.zeros(1, int), np.ones(1, int)
    tree = hierarchy.linkage(1 - strength[np.triu_indices(len(strength), 1)], "average")
    return hierarchy.leaves_list(tree), hierarchy.fcluster(tree, 1 - STRONG / 2, "distance")


def _dropped(
    names: tuple[str, ...], strength: Floats, group: Ints, mapping: Floats, proven: Bools
) -> dict[str, str]:
    dropped: dict[str, str] = {}
    kept: list[int] = []
    for variable in np.argsort(-mapping, kind="stable"):
        twins = [other for other in kept if strength[variable, other] >= NEAR_DUPLICATE]
        if twins:
            dropped[names[variable]] = f"Nearly a duplicate of {names[twins[0]]}"
        elif not proven[group == group[variable]].any():
            dropped[names[variable]] = "Neither it nor its group tells more than random values do"
        else:
            kept.append(variable)
    return dropped
