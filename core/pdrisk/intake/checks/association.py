"""Measures that the leak checks share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pdrisk.support.arrays import Bools, Floats, Ints

_LARGE_LEVEL = 30  # patients
_FEWEST_TO_CORRELATE = 15  # rows


def row_hashes(columns: Iterable[Floats], rows: int) -> Ints:
    """Equal for equal rows, and otherwise as good as random."""
    hashes = np.zeros(rows, np.uint64)
    for values in columns:
        hashes = pd.util.hash_array(hashes ^ (values + 0.0).view(np.uint64))
    return hashes


def coded(values: Floats) -> Ints:
    """0 for a blank, then 1, 2, ... in the order of the values."""
    blank = np.isnan(values)
    codes = np.unique(np.where(blank, -np.inf, values), return_inverse=True)[1]
    return codes + (not blank.any())


def binned(codes: Ints, bins: int) -> Ints:
    """Neighbouring codes joined into about equally full bins; blanks stay apart."""
    counts = np.bincount(codes)[1:]
    middles = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
    return np.append(0, 1 + (middles * bins).astype(int))[codes]


def ordered_auc(codes: Ints, event: Bools) -> float:
    events = np.bincount(codes, weights=event)
    others = np.bincount(codes) - events
    pairs = events.sum() * others.sum()
    return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs else 0.5


def held_out_auc(codes: Ints, event: Bools, group: Ints) -> float:
    """The AUC of giving each row the event share of other patients with its code."""
    patient_level = pd.factorize(group * (codes.max(initial=0) + 1) + codes)[0]
    events, rows = np.bincount(codes, weights=event)[codes], np.bincount(codes)[codes]
    # Leaving a patient out ranks events below their equals, so it is done only for small levels.
    rows_each = len(group) / np.count_nonzero(np.bincount(group))
    small = (rows < _LARGE_LEVEL * rows_each) & (codes.max(initial=0) > 2)
    events -= small * np.bincount(patient_level, weights=event)[patient_level]
    rows -= small * np.bincount(patient_level)[patient_level]
    shares = (events + event.mean()) / (rows + 1)
    return ordered_auc(pd.factorize(shares, sort=True)[0], event)


def centred(values: Floats, filled: Floats) -> Floats:
    """Each column less the mean of its `filled` values, and 0 for a blank."""
    return np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(filled, 1))


def rank_correlations(values: Floats, reference: Floats) -> Floats:
    """Spearman's correlation of each column with `reference`; 0 where there is little to go on."""
    known = ~np.isnan(reference)
    ranks = pd.DataFrame(values[known]).rank().to_numpy()
    present = ~np.isnan(ranks)
    paired = np.where(present, pd.Series(reference[known]).rank().to_numpy()[:, None], np.nan)
    count = present.sum(axis=0)
    x, y = centred(ranks, count), centred(paired, count)
    spread = np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))
    usable = (spread > 0) & (count >= _FEWEST_TO_CORRELATE)
    return (x * y).sum(axis=0) / np.where(usable, spread, np.inf)


def determines(first: Ints, second: Ints) -> bool:
    """Whether each code of the first column, a blank too, goes with just one of the second's."""
    filled = second >= 0
    pairs = first[filled].astype(np.int64) * (int(second.max(initial=0)) + 1) + second[filled]
    return len(pd.unique(pairs)) == len(pd.unique(first[filled]))
