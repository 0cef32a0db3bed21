"""Multiple imputation by chained equations, each a Bayesian linear regression.

scikit-learn's imputer decomposes the whole table for every equation, which takes minutes on a
registry. Here one matrix of cross-products is kept up to date instead.
"""

import numpy as np
import pandas as pd

from pdrisk.support.arrays import Bools, Floats, Ints

_RIDGE = 1e-3  # on standardised columns, so that twins and wide tables still solve


def imputed_by_patient(
    table: Floats,
    patient: Ints,
    row_outcomes: Floats,
    patient_outcomes: Floats,
    rounds: int,
    rng: np.random.Generator,
) -> Floats:
    """One draw. What never changes within a patient is drawn once for them, from a table of patients."""
    width, number = table.shape[1], np.unique(patient, return_inverse=True)[1]
    if len(patient_outcomes) == len(table):
        return imputed(np.hstack([table, row_outcomes]), rounds, rng)[:, :width]
    means = pd.DataFrame(table).groupby(number).mean().to_numpy()
    fixed = np.isclose(table, means[number], equal_nan=True).all(axis=0)
    if np.isnan(means[:, fixed]).any():
        drawn = imputed(np.hstack([means, patient_outcomes]), rounds, rng)[:, :width]
        table = np.where(fixed, drawn[number], table)
    return imputed(np.hstack([table, row_outcomes]), rounds, rng, number)[:, :width]


def imputed(
    table: Floats, rounds: int, rng: np.random.Generator, patient: Ints | None = None
) -> Floats:
    """One draw of the table without its gaps. A patient's draws are as alike as their values are."""
    from scipy.linalg import cho_solve, cholesky, solve_triangular

    gaps, centre, spread = np.isnan(table), np.nanmean(table, axis=0), np.nanstd(table, axis=0)
    spread[spread == 0] = 1
    filled = np.column_stack([np.nan_to_num((table - centre) / spread), np.ones(len(table))])
    products = filled.T @ filled
    for column in np.tile(np.flatnonzero(gaps.any(axis=0)), rounds):
        lacking, others = filled[gaps[:, column]], np.arange(len(products)) != column
        known, count = products - lacking.T @ lacking, len(table) - len(lacking)
        among = np.delete(np.delete(known, column, 0), column, 1)
        among[np.diag_indices_from(among)] += _RIDGE * count
        root = cholesky(among, check_finite=False)
        weights = cho_solve((root, False), known[others, column])
        residual = max(known[column, column] - weights @ known[others, column], 0)
        noise = np.sqrt(residual / rng.chisquare(max(count - others.sum(), 3)))
        errors: Floats = rng.standard_normal(len(lacking))
        inflation = 1.0
        if patient is not None:
            residuals = filled @ np.insert(-weights, column, 1)
            inflation, errors = _clustered(residuals, ~gaps[:, column], patient, errors, rng)
        weights += noise * inflation * solve_triangular(root, rng.standard_normal(len(weights)))
        drawn = lacking @ np.insert(weights, column, 0) + noise * errors
        filled[gaps[:, column], column] = lacking[:, column] = drawn
        products[column] = products[:, column] = known[column] + drawn @ lacking
    return np.where(gaps, filled[:, :-1] * spread + centre, table)


def _clustered(
    residuals: Floats, known: Bools, patient: Ints, errors: Floats, rng: np.random.Generator
) -> tuple[float, Floats]:
    """With a random intercept for each patient: how much less sure the equation is, and the errors."""
    residuals = known * residuals / (residuals[known].std() + 1e-12)
    sums, rows = np.bincount(patient, residuals), np.bincount(patient, known)
    pairs = (rows * (rows - 1)).sum()
    shared = float(np.clip((sums @ sums - residuals @ residuals) / max(pairs, 1), 0, 0.999))
    precision = 1 - shared + shared * rows
    intercept = shared * sums / precision + rng.normal(
        0, np.sqrt(shared * (1 - shared) / precision)
    )
    inflation = np.sqrt(1 + shared * pairs / rows.sum())
    return float(inflation), intercept[patient[~known]] + np.sqrt(1 - shared) * errors
