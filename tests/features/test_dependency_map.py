from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from pdrisk import api
from pdrisk.cohort.patients import Variable
from pdrisk.demo.cardio import measures
from pdrisk.features.dependency_map import DependencyMap, associations
from tests.made_up import cohort_of, demo_cohort, linear_cohort


def test_associations_are_spearman_the_correlation_ratio_and_cramers_v():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(300, 1)) + rng.normal(size=(300, 4))
    first, second = np.digitize(shared[:, 2], [-1, 1]), np.digitize(shared[:, 3], [-1, 0, 1])
    made = cohort_of(np.column_stack([shared[:, :2], first, second]), np.arange(300) % 2).patients
    categories = tuple(Variable(name=name, kind="category", levels=tuple("abcd")) for name in "uv")
    strength, _ = associations(replace(made, variables=made.variables[:2] + categories))

    assert strength[0, 1] == pytest.approx(stats.spearmanr(shared[:, :2]).statistic)
    kruskal = stats.kruskal(*(shared[first == level, 0] for level in range(3))).statistic
    assert strength[0, 2] ** 2 == pytest.approx(kruskal / 299)
    assert strength[2, 3] == pytest.approx(
        stats.contingency.association(stats.contingency.crosstab(first, second).count)
    )


def test_noise_is_dependent_on_nothing():
    found = DependencyMap.fit(linear_cohort(40, 60), np.random.default_rng(0))
    assert np.triu(found.strength > 0.3, 1).sum() > 20
    assert np.triu(found.dependent, 1).sum() <= 1


def test_a_near_duplicate_is_dropped_and_a_weak_member_of_a_group_is_kept():
    cohort = linear_cohort(800, 30, strength=1.5)
    values = cohort.patients.values
    values[:, 2] = values[:, 0] + 0.01 * values[:, 2]
    values[:, 3] = values[:, 1] + 1.5 * values[:, 3]
    found = DependencyMap.fit(cohort, np.random.default_rng(0))
    assert found.kept[[0, 2]].sum() == 1
    assert "duplicate" in found.dropped.get("x0", "") + found.dropped.get("x2", "")
    assert found.kept[[1, 3]].all()
    assert found.kept[4:].sum() <= 5


def test_the_planted_groups_and_drivers_are_found():
    demo = api.demo("pd-cardio")
    found = DependencyMap.fit(demo_cohort(demo), np.random.default_rng(0))
    group_of = dict(zip(found.names, found.group, strict=True))
    panels = {one.group for one in measures(40)} - {""}
    planted = [[one.name for one in measures(40) if one.group == panel] for panel in panels]
    planted = [group for group in planted if len(group) > 1]
    whole = [len({group_of[name] for name in group}) == 1 for group in planted]
    assert np.mean(whole) >= 0.8
    assert len({group_of[group[0]] for group in planted}) >= 0.8 * len(planted)
    assert len(set(demo.drivers) - set(found.dropped)) >= 0.8 * len(demo.drivers)
    assert np.isin(np.array(found.names)[found.proven], demo.drivers).mean() > 0.5
