"""Every registered optimizer, held to the contract and to independently measured results."""

import numpy as np
import pytest

from pdrisk.search import OPTIMIZERS

pytestmark = pytest.mark.filterwarnings("error")
every_optimizer = pytest.mark.parametrize("name", OPTIMIZERS)

# Away from the centre, the corners and the diagonal, to which some methods are drawn.
OPTIMUM = np.array([0.15, 0.85, 0.25, 0.70, 0.20, 0.80, 0.35, 0.90, 0.30, 0.75])


def sphere(points):
    return np.square(10.24 * (points - np.resize(OPTIMUM, points.shape[1]))).sum(axis=1)


def rastrigin(points):
    y = 10.24 * (points - OPTIMUM)
    return (y**2 + 10 - 10 * np.cos(2 * np.pi * y)).sum(axis=1)


def rosenbrock(points):
    y = 4.096 * (points - OPTIMUM) + 1
    return (100 * (y[:, 1:] - y[:, :-1] ** 2) ** 2 + (1 - y[:, :-1]) ** 2).sum(axis=1)


def asks(name, loss=sphere, dimensions=10, population=8, budget=90, seed=0):
    """Everything that one whole search asks for, batch by batch."""
    optimizer = OPTIMIZERS[name].build(dimensions, population, budget, np.random.default_rng(seed))
    batches = []
    while not optimizer.done:
        batches.append(optimizer.ask())
        optimizer.tell(loss(batches[-1]))
    return batches


def median_best(name, loss, population, budget, seeds=15):
    runs = (asks(name, loss, 10, population, budget, seed) for seed in range(seeds))
    return np.median([loss(np.vstack(batches)).min() for batches in runs])


def assert_keeps_contract(name, loss=sphere, dimensions=3, population=8, budget=90):
    batches = asks(name, loss, dimensions, population, budget)
    points = np.vstack(batches)
    assert points.shape == (budget, dimensions)
    assert ((points >= 0) & (points <= 1)).all()
    assert len(batches[0]) == min(population, budget)
    assert all(0 < len(batch) <= population for batch in batches)


@every_optimizer
@pytest.mark.parametrize(
    ("dimensions", "population", "budget"),
    [(1, 8, 90), (4, 9, 101), (3, 8, 8), (3, 8, 5), (3, 8, 1)],
)
def test_asks_for_exactly_the_budget_inside_the_cube(name, dimensions, population, budget):
    assert_keeps_contract(name, sphere, dimensions, population, budget)


@every_optimizer
def test_searches_two_thousand_dimensions(name):
    assert_keeps_contract(name, dimensions=2_000, budget=10 if name == "optuna" else 90)


AWKWARD_LOSSES = {
    "constant": lambda points: np.ones(len(points)),
    "zero": lambda points: np.zeros(len(points)),
    "tied": lambda points: np.round(points[:, 0]),
    "negative": lambda points: -sphere(points),
    "all failed": lambda points: np.full(len(points), np.nan),
    "some infinite": lambda points: np.where(points[:, 0] > 0.5, np.inf, sphere(points)),
}


@every_optimizer
@pytest.mark.parametrize("losses", AWKWARD_LOSSES)
def test_survives_awkward_losses(name, losses):
    assert_keeps_contract(name, AWKWARD_LOSSES[losses])


@every_optimizer
def test_the_seed_alone_decides_the_search(name):
    first, again, other = (np.vstack(asks(name, budget=40, seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@every_optimizer
def test_the_smallest_population_works(name):
    smallest = 2 if name in ("random", "optuna") else 8  # a recipe's least, and POA's share of it
    assert_keeps_contract(name, population=smallest, budget=20)


@every_optimizer
def test_searches_in_silence(name, capfd, caplog):
    asks(name, budget=10)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


# Median best loss of 15 seeds on sphere, Rastrigin and Rosenbrock, from a separate implementation,
# with a population of 30 and 3,000 evaluations.
LONG_SEARCH = {
    "random": (18.0, 88.5, 614),
    "sao": (6.4e-6, 17.0, 8.73),
    "qsao": (1.4e-4, 19.5, 9.15),
    "gwo": (0.0012, 34.2, 10.9),
    "gwm": (0.0028, 25.6, 11.3),
    "pso": (6.9e-4, 14.1, 9.99),
    "woa": (2.33, 56.8, 28.3),
    "abc": (0.027, 15.2, 9.84),
    "hoa": (14.5, 49.0, 789),
    "ho": (3.32, 55.2, 33.8),
    "po": (0.144, 25.7, 14.3),
    "bso": (0.0086, 18.0, 5.08),
    "sso": (0.023, 23.6, 9.29),
}


@pytest.mark.parametrize("name", [name for name in OPTIMIZERS if name != "optuna"])
def test_a_long_search_matches_the_reference(name):
    found = [median_best(name, loss, 30, 3_000) for loss in (sphere, rastrigin, rosenbrock)]
    ratio, allowed = np.divide(found, LONG_SEARCH[name]), np.array([10, 2, 4])
    assert (ratio < allowed).all()
    # Far better would mean a different method too.
    assert (ratio > 1 / allowed).all()


@pytest.mark.parametrize("name", ["sao", "qsao", "gwo", "gwm", "pso", "sso", "optuna"])
def test_a_short_search_beats_the_37_of_random_search(name):
    seeds = 3 if name == "optuna" else 15
    assert median_best(name, sphere, 16, 160, seeds) < (28 if name == "qsao" else 20)
