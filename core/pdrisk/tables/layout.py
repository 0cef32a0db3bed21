"""Cutting the table out of a grid: titles, notes, totals and empty rows are passed over."""

from dataclasses import dataclass

import numpy as np

from pdrisk.errors import InputError
from pdrisk.findings import Finding, finding
from pdrisk.support.arrays import Bools, Ints
from pdrisk.tables.cells import Cells, Grid, matching
from pdrisk.tables.delimited import row_too_long
from pdrisk.tables.header import FIGURE, Header, find_header, shape
from pdrisk.tables.numbers import parse_numbers
from pdrisk.tables.source import HEAD_ROWS, Source, check_shape
from pdrisk.tables.spellings import MISSING, either, fold

_SUMMARY = r"(?i)^(?:grand |sub-?)?{}(?:\.?$| ?[:：(]| \D)".format(
    either(
        """totals? totale totaal totalt sum summe gesamt gesamtergebnis somme suma soma razem celkem
        toplam mean average avg median mittelwert moyenne media média promedio gemiddelde sd
        std stdev min max minimum maximum count итого всего 合计 总计 小计 合計 平均 平均值 均值"""
    )
)


@dataclass(frozen=True)
class Body:
    columns: dict[str, Cells]
    units: dict[str, str]  # from a row of units under the names
    lines: Ints
    notes: tuple[Finding, ...]
    separator: str


def find_body(source: Source, grid: Grid) -> Body:
    name, (filled, first) = source.name, _filling(grid)
    rows = np.flatnonzero(filled)
    if not len(rows):
        raise InputError(f"{name} is empty. Export the table again, or choose another file.")
    top = rows[:HEAD_ROWS]
    header = find_header(name, grid.rows(top), grid.lines[top].tolist(), grid.widths[top].tolist())
    at = rows[header.position]
    body: Ints = rows[header.end :]
    passed: dict[str, Ints] = {
        "above_names": rows[: header.position],
        "under_names": rows[header.position + 1 : header.end],
    }
    body, passed["repeated_names"] = _without(body, _repeats(grid, body, at))
    body, passed["notes"] = _without(body, _notes(grid, body, filled, first))
    body, passed["totals"] = _without(body, _totals(grid, body, first))
    if not len(body):
        raise InputError(
            f"{name} has column names on line {grid.lines[at]} but no rows of data under them. "
            "Export the table again with its rows."
        )
    check_shape(name, len(body), most_rows=source.most_rows)
    notes = [_passed_over(grid, left, first, why) for why, left in passed.items() if len(left)]
    notes += _ragged(name, grid, body, at)
    return named_body(name, grid, header, body, notes)


def _filling(grid: Grid) -> tuple[Ints, Ints]:
    """For each row, how many cells hold something, and the column of the first."""
    filled, first = np.zeros((2, len(grid.lines)), np.int32)
    for cells in grid.columns:
        filled += cells.filled
        first += filled == 0
    return filled, first


def _without(rows: Ints, unwanted: Ints) -> tuple[Ints, Ints]:
    return rows[~np.isin(rows, unwanted)], np.sort(unwanted)


def _repeats(grid: Grid, rows: Ints, header: int) -> Ints:
    for cells in grid.columns:
        rows = rows[cells.codes[rows] == cells.codes[header]]
    return rows


def _notes(grid: Grid, rows: Ints, filled: Ints, first: Ints) -> Ints:
    """Sparse rows that start with words unlike the rest of their column and hold no values."""
    width = len(grid.columns)
    sparse = (filled[rows] <= max(1, width / 2)) | (grid.widths[rows] < width) & (filled[rows] < 3)
    full, found = rows[~sparse][: 10 * HEAD_ROWS], []
    if not len(full):
        return rows[:0]
    for column in np.unique(first[rows[sparse]]):
        cells, suspects = grid.columns[column], rows[sparse & (first[rows] == column)]
        suspects = suspects[~matching(cells.at(suspects), f"{FIGURE}|{MISSING}")]
        captions = matching(cells.at(suspects), "[:：]$|^#")
        suspects = np.append(suspects[captions], _without_values(grid, suspects[~captions], column))
        usual = set(map(shape, cells.at(full).to_pylist()))
        texts = cells.at(suspects).to_pylist()
        found += [
            row for row, text in zip(suspects, texts, strict=True) if shape(text) not in usual
        ]
    return np.array(found, int)


def _without_values(grid: Grid, rows: Ints, label_column: int) -> Ints:
    for cells in grid.columns[label_column + 1 :]:
        if len(rows):
            familiar = cells.filled[rows] & (cells.counts[cells.codes[rows]] > 1)
            rows = rows[~(familiar | matching(cells.at(rows), FIGURE))]
    return rows


def _totals(grid: Grid, rows: Ints, first: Ints) -> Ints:
    if len(rows) < 3:
        return rows[:0]
    labelled = np.concatenate(
        [_labelled_totals(grid, rows, first, column) for column in np.unique(first[rows])]
    )
    rest = rows[~np.isin(rows, labelled)]
    return np.append(labelled, rest[-1:]) if _ends_in_sums(grid, rest) else labelled


def _labelled_totals(grid: Grid, rows: Ints, first: Ints, column: int) -> Ints:
    cells = grid.columns[column]
    found = rows[first[rows] == column]
    found = found[matching(cells.texts, _SUMMARY)[cells.codes[found]]]
    for other in grid.columns[column + 1 :]:
        found = found[matching(other.at(found), f"^[^\\pL]*\\d|{MISSING}")]
    if not len(found) or _mostly(cells, rows, matching(cells.texts, r"\d")):
        return found
    # Among other words, "Total" may be a kind of surgery and "Max" a patient.
    if matching(cells.at(found), "(?i)^(?:max|min)\\b").all():
        return found[:0]
    closing = np.isin(found, rows[-len(found) :])
    return found[closing & (cells.counts[cells.codes[found]] == 1)]


def _mostly(cells: Cells, rows: Ints, texts: Bools) -> bool:
    return bool(texts[cells.codes[rows]].sum() > cells.filled[rows].sum() / 2)


def _ends_in_sums(grid: Grid, rows: Ints) -> bool:
    """Whether the last row, though it has no label, holds the sums of the rows above it."""
    last = [cells for cells in grid.columns if cells.at(rows[-1:]).to_pylist() not in ([""], [])]
    if len(rows) < 5 or len(last) == sum(cells.filled[rows].any() for cells in grid.columns):
        return False
    for cells in last:
        values = parse_numbers(cells.texts, cells.stored).readings.pick(True)[cells.codes[rows]]
        above = values[:-1]
        if np.count_nonzero(above > 0) < 2 or not np.isclose(np.nansum(above), values[-1], 1e-3):
            return False
    return True


def _passed_over(grid: Grid, rows: Ints, first: Ints, why: str) -> Finding:
    texts = [grid.columns[first[row]].at(np.array([row]))[0].as_py() for row in rows[:3]]
    return finding(
        "passed_over", why=why, count=len(rows), lines=grid.lines[rows[:3]].tolist(), texts=texts
    )


def _ragged(name: str, grid: Grid, rows: Ints, header: int) -> list[Finding]:
    widths, named = grid.widths[rows], grid.widths[header]
    # Some programs end every data row with a separator.
    long = widths > max(named, np.median(widths))
    for cells in grid.columns[named:]:
        long |= cells.filled[rows]
    if long.any():
        raise row_too_long(name, grid.lines[rows[long][0]])
    short = grid.lines[rows[widths < min(named, widths.max())]]
    return [finding("short_rows", count=len(short), lines=short[:8].tolist())] if len(short) else []


def named_body(file: str, grid: Grid, header: Header, rows: Ints, notes: list[Finding]) -> Body:
    columns: dict[str, Cells] = {}
    units: dict[str, str] = {}
    written, taken = set(map(fold, header.names)), set()
    for position, (cells, given) in enumerate(zip(grid.columns, header.names, strict=True)):
        if not given and not cells.filled[rows].any():
            continue
        name = stem = given or f"column {position + 1}"
        copy = 1
        while fold(name) in taken or (name != given and fold(name) in written):
            copy += 1
            name = f"{stem} ({copy})"
        if name != given:
            notes.append(finding("renamed", position=position + 1, repeated=bool(given), name=name))
        taken.add(fold(name))
        columns[name], units[name] = cells.only(rows), header.units[position]
    check_shape(file, columns=len(columns))
    return Body(columns, units, grid.lines[rows], (*grid.notes, *notes), grid.separator)
