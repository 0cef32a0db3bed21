"""Loading what training needs, before any thread starts."""

import importlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from threadpoolctl import threadpool_limits

from pdrisk.errors import InputError
from pdrisk.models import MODELS
from pdrisk.models.families.family import Family
from pdrisk.support.processes import Watch
from pdrisk.training.recipe import Recipe

_TITLES = {"torch": "PyTorch", "xgboost": "XGBoost"}
_VISUAL_CPP = (
    "Install the Microsoft Visual C++ runtime (https://aka.ms/vs/17/release/vc_redist.x64.exe)"
)
# Wheels that need something of the system which pip cannot install.
_REMEDIES = {
    ("darwin", "xgboost"): "Install the OpenMP runtime, libomp (brew install libomp)",
    ("win32", "xgboost"): _VISUAL_CPP,
    ("win32", "torch"): _VISUAL_CPP,
}
_importing = threading.Lock()  # a Dask worker may run cells on several threads


def load_libraries(families: Iterable[Family]) -> None:
    """Two threads that import one package at once can each see the other's half-made modules."""
    if sys.platform == "darwin":
        # There torch and XGBoost each load an OpenMP of their own, and the threads of one crash in
        # the other. We use none of those threads: github.com/dmlc/xgboost/issues/11500
        os.environ["OMP_NUM_THREADS"] = "1"
    for name in (name for family in families for name in family.libraries):
        try:
            importlib.import_module(name)
        except (ImportError, OSError, ValueError) as error:  # XGBoostError is a ValueError
            raise _cannot_load(name, error) from error
    importlib.import_module("scipy.optimize")


def get_ready(models: Iterable[str], watch: Watch) -> None:
    """Ahead of need. A library that fails is reported by the job that needs it, and by no other."""
    for name in models:
        with suppress(InputError):
            load_libraries([MODELS[name]])


def _cannot_load(name: str, error: Exception) -> InputError:
    title = _TITLES.get(name, name)
    remedy = f"Install {title} again"
    if not isinstance(error, ModuleNotFoundError):
        remedy = _REMEDIES.get((sys.platform, name), remedy)
    return InputError(
        f"This model needs {title}, which could not be loaded. {remedy} and restart PD Risk Studio, "
        "or choose another model, such as logistic regression."
    )


@contextmanager
def ready_to_train(recipe: Recipe) -> Iterator[None]:
    """One thread for each matrix product: more would change the order of sums, and so results."""
    with _importing:
        load_libraries([recipe.family])
        if recipe.pca or recipe.dependency_map:
            for name in ("sklearn.decomposition", "sklearn.impute", "sklearn.tree"):
                importlib.import_module(name)
    with threadpool_limits(1, "blas"):
        yield
