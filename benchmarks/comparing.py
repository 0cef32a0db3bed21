"""Comparisons: two jobs against one, and a whole table of optimizers against scikit-learn."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.papers import SWARMS
from benchmarks.timing import say, synthetic, timed, timed_with_memory
from pdrisk import api
from pdrisk.compare.plan import Contender, Plan
from pdrisk.features.encoder import Encoder
from pdrisk.training.presets import make_recipe

SAMPLE = 20


def one_mlp_seconds(cohort, recipe) -> float:
    """The mean over a sample of the search space, on the rows of one inner fold."""
    rows, rng = int(len(cohort) * 0.8 * 2 / 3), np.random.default_rng(0)
    inputs = Encoder.fit(cohort.patients, "minmax")(cohort.patients.values)[:rows].astype(
        np.float32
    )
    seconds = []
    for _ in range(SAMPLE):
        drawn = {name: one.decode(rng.random(1)) for name, one in recipe.family.dimensions.items()}
        mlp = MLPClassifier(
            drawn["width"],
            learning_rate_init=drawn["learning_rate"],
            alpha=drawn["penalty"] * 32 / rows,
            batch_size=32,
            max_iter=recipe.budget.epochs,
        )
        seconds.append(timed(lambda mlp=mlp: mlp.fit(inputs, cohort.outcome[:rows]))[0])
    return float(np.mean(seconds))


def main() -> None:
    """The QSAO paper's table, on a synthetic cohort of Cleveland's size."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    cohort, _ = synthetic(303, 13)
    recipe = make_recipe("qsao-bp")
    contenders = [Contender(name=name, recipe=recipe.but(optimizer=name)) for name in SWARMS]
    plan = Plan(title="Ten optimizers", contenders=contenders, repeats=10)
    two, peak, done = timed_with_memory(lambda: api.compare(cohort, plan=plan, jobs=2))
    one, _ = timed(lambda: api.compare(cohort, plan=plan, jobs=1))
    say("One job against two", one, two)
    networks = sum(cell.networks_trained for cell in done.cells())
    with threadpool_limits(1):
        estimate = networks * one_mlp_seconds(cohort, recipe)
    say(
        f"{networks:,} networks; scikit-learn's estimated, on one core",
        estimate,
        two,
        f"{peak:.1f} GB",
    )
