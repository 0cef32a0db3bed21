"""Columns of categories and text: one spelling for each label."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdrisk.findings import CellFinding
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.tables.cells import distinct, matching, rewritten
from pdrisk.tables.draft import ParsedColumn
from pdrisk.tables.source import ColumnKind
from pdrisk.tables.spellings import answers, fold, meanings
from pdrisk.tables.table import Column, text_sequence

_ALWAYS_CATEGORY = 10  # distinct labels
_MOST_CATEGORIES = 100


def yes_no_spellings(draft: ParsedColumn) -> list[str] | None:
    """`NO` or `YES` for each known text, if the column holds nothing else."""
    if draft.known.sum() > _MOST_CATEGORIES:
        return None
    keys = [fold(text) for text in draft.cells.texts.filter(draft.known).to_pylist()]
    found = answers(keys)
    return [found[key] for key in keys] if found else None


def label_column(draft: ParsedColumn, kind: ColumnKind | None, values: Floats) -> Column:
    """With no `kind`, the number of labels decides between category and text."""
    spellings = None if kind == "text" else yes_no_spellings(draft)
    kept = draft.known if spellings else ~draft.blank | _minus_as_result(draft, kind)
    written = draft.cells.texts.filter(kept)
    chosen = pa.array(spellings) if spellings else _commonest(written, draft.counts[kept])
    levels = pc.unique(chosen).sort()
    positions = np.full(len(kept), -1, np.int32)
    positions[kept] = pc.index_in(chosen, levels).to_numpy()
    numbers = np.full(len(levels), np.nan)
    if not spellings:
        numbers[positions[kept]] = _plain_values(draft, values)[kept]
    few = len(levels) <= max(_ALWAYS_CATEGORY, min(_MOST_CATEGORIES, draft.rows(kept) / 2))
    return Column(
        draft.name,
        kind or ("category" if few else "text"),
        positions[draft.cells.codes],
        text_sequence(levels),
        numbers,
        notes=tuple(draft.marked_missing(kept)),
        changed=_respelt(draft, kept, chosen),
    )


def _minus_as_result(draft: ParsedColumn, kind: ColumnKind | None) -> Bools:
    """Beside + and ++, or alone in a column known to hold categories, a dash is a negative test."""
    beside_plus = draft.matching(r"^(?:\d?\++|\+/?-|±)$", draft.known).any()
    alone = kind == "category" and not draft.known.any()
    return draft.matching("^[-–—]$", draft.blank) & (beside_plus or alone)


def _plain_values(draft: ParsedColumn, values: Floats) -> Floats:
    """Labels are matched by number, and <65 is not ≥65, nor 5 mg the same as 5 g."""
    values = np.where(draft.numbers.bounded, np.nan, values)
    if len(draft.numbers.with_unit) > 1:
        values[np.concatenate(list(draft.numbers.with_unit.values()))] = np.nan
    return values


def _commonest(texts: pa.Array, counts: Ints) -> pa.Array:
    """For each text, its label's commonest spelling in full; on a tie, the first in sort order."""
    if len(texts) <= _MOST_CATEGORIES:
        keyed = pa.array(meanings(texts.to_pylist()).values(), pa.string())
    else:
        keyed = rewritten(pc.ascii_lower(texts), matching(texts, r"[^ -~]|\.$"), fold)
    groups, keys = distinct(keyed)
    if len(keys) == len(texts):
        return texts
    initial = pc.utf8_length(texts).to_numpy() == 1
    order = np.lexsort((pc.rank(texts).to_numpy(), -counts, initial, groups))
    leaders = order[np.searchsorted(groups[order], np.arange(len(keys)))]
    return texts.take(leaders[groups])


def _respelt(draft: ParsedColumn, kept: Bools, chosen: pa.Array) -> tuple[CellFinding, ...]:
    """The cells that were joined to a label which is mostly spelt another way."""
    labels, names = distinct(chosen)
    if len(names) == len(chosen):
        return ()
    order = np.lexsort((-draft.counts[kept], labels))
    joined = np.zeros_like(kept)
    joined[np.flatnonzero(kept)[order[1:][np.diff(labels[order]) == 0]]] = True
    return tuple(draft.found(joined, "respelt"))
