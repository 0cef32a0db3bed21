import numpy as np
import pytest

from pdrisk.search.gwo import GreyWolf, GreyWolfMarking
from pdrisk.search.sao import QuartileSnowAblation, melt_rate


@pytest.fixture
def pack():
    return GreyWolf(2, 8, 80, np.random.default_rng(0))


@pytest.mark.parametrize(("progress", "rate"), [(0, 0.35), (0.5, 0.2695), (1, 0.2207)])
def test_melt_rate(progress, rate):
    assert melt_rate(progress) == pytest.approx(rate, abs=5e-5)


@pytest.mark.parametrize(
    ("losses", "weights"),
    [([1, 2, 3, 4], [1 / 2, 1 / 3, 1 / 6]), ([1, 4, 4, 4], [1, 0, 0]), ([2] * 4, [1 / 3] * 3)],
)
def test_marking_weighs_each_leader_by_its_lead(losses, weights):
    assert GreyWolfMarking.leader_weights(np.array(losses, float)) == pytest.approx(weights)


def test_quartile_walks_follow_each_snow_ablation_step():
    optimizer, sizes = QuartileSnowAblation(2, 9, 35, np.random.default_rng(0)), []
    while not optimizer.done:
        sizes.append(len(optimizer.ask()))
        optimizer.tell(optimizer.ask().sum(axis=1))
    assert sizes == [9, 9, 4, 9, 4]


@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_a_failure_never_leads(pack, failure):
    points = pack.ask()
    pack.tell([failure] * 7 + [3.0])
    assert pack.best == pytest.approx(10 * points[7] - 5)


def test_a_success_leads_after_a_population_of_failures(pack):
    pack.tell([np.nan] * 8)
    points = pack.ask()
    pack.tell([np.nan] * 7 + [1e6])
    assert pack.best == pytest.approx(10 * points[7] - 5)


def test_changing_asked_points_does_not_change_the_search(pack):
    pack.ask()[:] = -1
    assert (pack.ask() >= 0).all()
