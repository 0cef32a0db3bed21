"""Multiple imputation by chained equations, each a Bayesian linear regression.

scikit-learn's imputer decomposes the whole table for every equation, which takes minutes on a
registry. Here one matrix of cross-products is kept up to date instead.
"""

import numpy as np

from pdrisk.support.arrays import Floats

_RIDGE = 1e-3  # on standardised columns, so that twins and wide tables still solve


def imputed(table: Floats, rounds: int, rng: np.random.Generator) -> Floats:
    """One draw of the table without its gaps."""
    from scipy.linalg import cho_solve, cholesky, solve_triangular

    gaps, centre, spread = np.isnan(table), np.nanmean(table, axis=0), np.nanstd(table, axis=0)
    spread[spread == 0] = 1
    filled = np.column_stack([np.nan_to_num((table - centre) / spread), np.ones(len(table))])
    products = filled.T @ filled
    for column in np.tile(np.flatnonzero(gaps.any(axis=0)), rounds):
        lacking, others = filled[gaps[:, column]], np.arange(len(products)) != column
        known, count = products - lacking.T @ lacking, len(table) - len(lacking)
        root = cholesky(known[others][:, others] + _RIDGE * count * np.eye(others.sum()))
        weights = cho_solve((root, False), known[others, column])
        residual = max(known[column, column] - weights @ known[others, column], 0)
        noise = np.sqrt(residual / rng.chisquare(max(count - others.sum(), 3)))
        weights += noise * solve_triangular(root, rng.standard_normal(len(weights)))
        drawn = lacking[:, others] @ weights + noise * rng.standard_normal(len(lacking))
        filled[gaps[:, column], column] = drawn
        products[column] = products[:, column] = filled[:, column] @ filled
    return np.where(gaps, filled[:, :-1] * spread + centre, table)
