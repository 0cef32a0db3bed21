"""Pro-PD's dependency map: which variables go together, and which tell of the outcome."""

from typing import Any, Self

import numpy as np
import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Patients
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.frozen import Array, Frozen


def associations(patients: Patients) -> tuple[Floats, Floats]:
    """Each pair's association from 0 to 1, and its false-discovery-adjusted p-value.

    Give every variable an orthonormal basis: its ranks, or its levels' contrasts. The squared
    cross-products of two bases then sum to Spearman's rho squared, the squared correlation ratio
    or chi-squared over n, as the two types need. Blank cells add nothing to the sums.
    """
    from scipy import stats

    bases = [_basis(column, variable.kind == "category") for variable, column in patients.columns()]
    freedom = np.array([basis.shape[1] for basis in bases])
    starts = np.cumsum(freedom) - freedom
    stacked = np.hstack(bases)
    shared = np.add.reduceat(np.add.reduceat((stacked.T @ stacked) ** 2, starts), starts, axis=1)
    seen = (~np.isnan(patients.values)).astype(np.float32)
    seen_together = np.maximum(seen.T @ seen, 1)
    shared *= np.outer(seen_together.diagonal(), seen_together.diagonal()) / seen_together**2
    strength = np.sqrt(np.minimum(shared / np.minimum.outer(freedom, freedom), 1))
    np.fill_diagonal(strength, 1)

    pairs = np.triu_indices(len(bases), 1)
    p_values = stats.chi2.sf((seen_together * shared)[pairs], np.outer(freedom, freedom)[pairs])
    adjusted = np.zeros_like(strength)
    adjusted[pairs] = stats.false_discovery_control(p_values)
    return strength, adjusted + adjusted.T


def _basis(column: Floats, is_category: bool) -> Floats:
    from scipy.stats import rankdata

    seen = ~np.isnan(column)
    levels = np.unique(column[seen])
    if len(levels) < 2:
        return np.zeros((len(column), 1))
    raw = column[seen, None] == levels[1:] if is_category else rankdata(column[seen])[:, None]
    basis = np.zeros((len(column), raw.shape[1]))
    basis[seen] = np.linalg.qr(raw - raw.mean(axis=0))[0]
    return basis


TREES = 120
TRAINING_SHARE = 2 / 3
MOST_ROWS_A_TREE = 2000


def mapping_scores(cohort: Cohort, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each variable's random forest importance, and that of a shuffled copy of it.

    The forest is grown here a tree at a time, since scikit-learn's would split a patient's rows.
    """
    from sklearn import config_context
    from sklearn.impute import SimpleImputer
    from sklearn.tree import DecisionTreeClassifier

    known = np.flatnonzero(cohort.weight > 0)
    outcome, weight = cohort.outcome[known], cohort.weight[known]
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    values = imputer.fit_transform(cohort.patients.values[known]).astype(np.float32)
    inputs = np.hstack([values, rng.permuted(values, axis=0)])
    patient = np.unique(cohort.patients.group[known], return_inverse=True)[1]
    tree = DecisionTreeClassifier(
        max_depth=8,
        max_features="sqrt",
        min_samples_leaf=int(np.clip(len(known) // 150, 3, 20)),
        random_state=np.random.RandomState(rng.integers(2**31)),
    )
    gain = np.zeros(inputs.shape[1])
    with config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            trains = rng.permutation(patient.max() + 1)[patient] < TRAINING_SHARE * patient.max()
            train, test = (
                rng.permutation(np.flatnonzero(side))[:MOST_ROWS_A_TREE]
                for side in (trains, ~trains)
            )
            tree.fit(inputs[train], outcome[train], weight[train], check_input=False)
            gain += _held_out_gain(tree, inputs[test], outcome[test], weight[test])
    real, shuffled = np.split(gain / TREES, 2)
    return real, shuffled


def _held_out_gain(tree: Any, inputs: Floats, outcome: Ints, weight: Floats) -> Floats:
    """Credit each split's variable with how well its change of risk fits the held-out outcomes."""
    nodes, observed = tree.tree_, outcome[:, None] == tree.classes_
    residual = weight[:, None] * (observed - np.average(observed, axis=0, weights=weight))
    reaching = nodes.decision_path(inputs).T @ residual
    risk, splits = nodes.value[:, 0], np.flatnonzero(nodes.children_left >= 0)
    gain = np.zeros(inputs.shape[1])
    for child in (nodes.children_left[splits], nodes.children_right[splits]):
        change = ((risk[child] - risk[splits]) * reaching[child]).sum(axis=1)
        np.add.at(gain, nodes.feature[splits], change)
    return gain / weight.sum()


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
        names = tuple(variable.label for variable in cohort.patients.variables)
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
