"""How strongly each pair of variables depends on each other."""

import numpy as np

from pdrisk.arrays import Floats
from pdrisk.cohort.patients import Patients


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
    both = np.maximum(seen.T @ seen, 1)
    shared *= np.outer(both.diagonal(), both.diagonal()) / both**2
    strength = np.sqrt(np.minimum(shared / np.minimum.outer(freedom, freedom), 1))
    np.fill_diagonal(strength, 1)

    pairs = np.triu_indices(len(bases), 1)
    p_values = stats.chi2.sf((both * shared)[pairs], np.outer(freedom, freedom)[pairs])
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
