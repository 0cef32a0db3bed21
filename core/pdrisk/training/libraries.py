"""Loading what training needs, before any thread starts."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from pdrisk.models import MODELS
from pdrisk.models.families.family import Family
from pdrisk.support.processes import Watch

_ALWAYS = (
    "scipy.optimize",
    "sklearn.linear_model",
    "sklearn.ensemble",
    "sklearn.impute",
    "sklearn.decomposition",
    "sklearn.naive_bayes",
)


def load_libraries(families: Iterable[Family]) -> None:
    """Two threads that import one package at once can each see the other's half-made modules."""
    for name in (*(name for family in families for name in family.libraries), *_ALWAYS):
        importlib.import_module(name)


@contextmanager
def ready_to_train(family: Family) -> Iterator[None]:
    """One thread for each matrix product: more would change the order of sums, and so results."""
    load_libraries([family])
    with threadpool_limits(1, "blas"):
        yield


def get_ready(models: Iterable[str], watch: Watch) -> None:
    """A helper process's first task."""
    load_libraries(MODELS[name] for name in models)
