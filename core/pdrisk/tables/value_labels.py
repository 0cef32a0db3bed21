"""A statistics file's labels for a column's codes: categories, special values, or "not recorded"."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pdrisk.tables.cells import Cells
from pdrisk.tables.spellings import clean, says_not_recorded, says_nothing

# Up to this many codes without a label, on up to this share of the rows, are slips.
_SLIP_CODES, _SLIP_SHARE = 10, 0.05


def with_labels(cells: Cells, column: pd.Series, labels: Mapping[Any, str]) -> Cells:
    """`cells` are those of `column`. A measurement keeps its numbers, but for the missing ones."""
    numeric = column.dtype.kind in "fiu"
    # Stata's .a to .z may have labels too, and are blank already.
    labels = {
        code: text
        for code, label in labels.items()
        if (text := clean(label)) and isinstance(code, str) != numeric
    }
    unrecorded = {code: text for code, text in labels.items() if says_not_recorded(text)}
    named = labels.keys() - unrecorded.keys()
    counts = column[cells.filled & ~column.isin(unrecorded)].value_counts()
    unlabelled = counts[~counts.index.isin(named)]
    is_category = bool(named) and (not numeric or _are_categories(named, counts, unlabelled))
    if not is_category:
        labels = unrecorded | {code: text for code, text in labels.items() if says_nothing(text)}
    texts = np.array(cells.texts.to_pylist(), object)[cells.codes]
    labelled = column.isin(labels).to_numpy()
    texts[labelled] = column[labelled].map(labels)
    return replace(
        Cells.of(pa.array(texts, pa.string()), cells.stored[cells.codes] & ~labelled),
        missing_labels=tuple(unrecorded.values()),
        # Labels alone speak for themselves, and may all be numbers or dates.
        is_category=is_category and not unlabelled.empty,
        rounded_to=cells.rounded_to,
    )


def _are_categories(named: Collection[float], counts: pd.Series, unlabelled: pd.Series) -> bool:
    """`counts` has the rows of each code in use, and `unlabelled` those of them without a label."""
    if unlabelled.empty:
        return True
    in_use = len(counts) - len(unlabelled)
    if len(named) < 2 or not in_use or (unlabelled.index % 1).any():
        return False
    slips = len(unlabelled) <= _SLIP_CODES and unlabelled.sum() <= _SLIP_SHARE * counts.sum()
    if slips and in_use > 1:
        return True
    return len(unlabelled) <= len(named) and not _is_scale(named, unlabelled.index)


def _is_scale(named: Collection[float], unlabelled: Collection[float]) -> bool:
    """A score has labels at its ends and perhaps at steps between, but on no two codes in a row."""
    codes = sorted([*named, *unlabelled])
    return (
        codes[0] in named
        and codes[-1] in named
        and not any(low in named and high in named for low, high in pairwise(codes))
    )
