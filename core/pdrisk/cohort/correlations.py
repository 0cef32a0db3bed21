"""Which of a cohort's variables rise and fall together."""

import numpy as np
import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.reading.table import NO, YES
from pdrisk.cohort.variable import Variable

_ROWS_FOR_CORRELATION = 20_000


def correlations(cohort: Cohort) -> pd.DataFrame:
    """Correlations of ranks, between numbers and two-level categories, where both are filled."""
    step = -(-len(cohort) // _ROWS_FOR_CORRELATION)
    ordered = {
        _rising(v): values[::step] for v, values in cohort.patients.columns() if len(v.levels) < 3
    }
    ranks = pd.DataFrame(ordered).rank()
    # As `ranks.corr()`, in matrix products, which are far quicker on a wide cohort.
    filled, centred = (
        ranks.notna().to_numpy(float),
        (ranks - ranks.mean()).fillna(0).to_numpy(float),
    )
    both, sums = np.maximum(filled.T @ filled, 1), centred.T @ filled
    spread = (centred**2).T @ filled - sums**2 / both
    spread[(spread < 0.1) | (both < 3)] = np.nan  # ranks that differ at all spread further
    matrix = (centred.T @ centred - sums * sums.T / both) / np.sqrt(spread * spread.T)
    return pd.DataFrame(matrix.clip(-1, 1), ranks.columns, ranks.columns)


def _rising(variable: Variable) -> str:
    """A category of two levels rises towards its second."""
    named = len(variable.levels) == 2 and variable.levels != (NO, YES)
    return f"{variable.name}: {variable.levels[1]}" if named else variable.name


def correlated_pairs(matrix: pd.DataFrame, most: int = 200) -> pd.DataFrame:
    """The strongest of `correlations`, in either direction."""
    first, second = np.triu_indices(len(matrix), 1)
    pairs = pd.Series(matrix.to_numpy()[first, second])
    top = pairs.abs().dropna().nlargest(most).index
    names = {"Variable": matrix.index[first[top]], "Other variable": matrix.index[second[top]]}
    return pd.DataFrame(names | {"Correlation": pairs[top].to_numpy()})
