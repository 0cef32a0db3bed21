"""A value is what the file meant: codes for "not known", two units in one column, odd spellings.

Where only one reading is plausible the cells are put right and listed. Otherwise it is asked.
"""

import re
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
from scipy.special import pdtrc

from pdrisk.clinical.dictionary import Concept, dictionary, look_up
from pdrisk.findings import Answers, Finding, finding, question
from pdrisk.intake.checks.profile import MANY_VALUES
from pdrisk.record.spec import FileSpec
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.lookup import label_key
from pdrisk.tables.names import split_unit
from pdrisk.tables.spellings import fold, leading_answer, level_key
from pdrisk.tables.table import NO, YES, Column, Table

# As people write "not known": -1, 9, -99, 999.9, 998, 88.
_CODE = re.compile(r"-1|-?9+(?:\.9+)?|-?9+[78]|-?(?:7{2,}|8{2,})|-[78]")
_NINES = re.compile(r"-1|-?9+(?:\.9+)?")
_FEWEST_ROWS = 10
_SAMPLE = 2000
_NEAR, _FEWEST_CODES, _BY_CHANCE = 3, 5, 1e-5  # steps between values, rows, and a probability
_FAR_RANGES, _APART_RANGES = 2, 0.5  # a code's gap to the measurements, in multiples of their range
_TIMES_COMMONER = 4  # than its neighbours, for a code among real values
_RECURS = 3  # rows with a code or a spelling, before it is asked about
_MOST_SPELLINGS, _SHORTEST_WORD = 30, 5  # the levels compared, and letters
_MOST_ANSWERS, _ODD_ANSWERS = 20, 0.02  # in a column of yes and no: texts, and a share of the rows
# In standard deviations, between two groups of values that are a unit's factor apart.
_CLEARLY_APART, _APART = 6, 3.3
_MISFIT, _MISFIT_BY_CHANCE = 0.7, 2  # standard deviations between their distance and that factor
_SECOND_UNIT_SHARE = 0.05  # of the rows
_LEAST_GAIN, _LEAST_GAIN_A_ROW = 10, 0.03  # in log-likelihood, of two groups over one
_POWERS = {"": 1.0, "×10": 10.0, "×100": 100.0, "×1000": 1000.0}


def as_meant(table: Table, column: Column, spec: FileSpec) -> Column:
    if column.kind == "number":
        concept = _concept_of(column)
        column = _in_one_written_unit(table, column, concept)
        return _in_one_unit(table, without_codes(table, column, spec), concept, spec)
    if column.kind == "category":
        return _asking_about_spellings(_as_yes_and_no(table, column), spec)
    return column


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(label_key(text)))


def _renumbered(table: Table, column: Column, numbers: Floats, what: Finding) -> Column:
    """With the cells that this changes listed."""
    differ = ~np.isnan(column.numbers) & (numbers != column.numbers)
    cells = table.cells(column, np.append(differ, False)[column.codes], what)
    if not cells.count:
        return column
    if np.isnan(numbers[differ]).all():
        return replace(column, numbers=numbers, blanked=(*column.blanked, cells))
    return replace(column, numbers=numbers, changed=(*column.changed, cells))


def _asking(column: Column, about: Finding, *choices: Answers) -> Column:
    return replace(column, question=column.question or question(about, *choices))


def without_codes(table: Table, column: Column, spec: FileSpec) -> Column:
    """A code stands far from the measurements, or is far commoner than its neighbours."""
    texts = np.flatnonzero(np.isfinite(column.numbers))
    values, place = np.unique(column.numbers[texts], return_inverse=True)
    counts = np.bincount(place, column.counts[texts])
    values, counts = values[counts > 0], counts[counts > 0]
    # By their digits alone, which is quicker than matching every value with `_CODE`.
    possible = np.flatnonzero(
        np.isin(np.floor(np.abs(values)) % 10, (1, 7, 8, 9))
        & np.isin((values % 1).round(2), (0, 0.9, 0.99))
    )
    codes = {k: f"{values[k]:.15g}" for k in possible if _CODE.fullmatch(f"{values[k]:.15g}")}
    measured = np.delete(values, list(codes))
    if len(measured) < 2 or counts.sum() < _FEWEST_ROWS:
        return column
    span, sure = measured[-1] - measured[0], []
    for k, text in codes.items():
        if spec.is_real(column.name, text):
            continue
        gap = max(measured[0] - values[k], values[k] - measured[-1])
        negative = values[k] < 0 <= measured[0] and (
            values[k] < -1 or (measured[0] > 0 and len(measured) >= MANY_VALUES)
        )
        # A short number may be real if it comes once, or is one digit beside values above 2.
        code_like = (counts[k] > 1 or len(text) > 2) and (len(text) > 1 or measured[-1] <= 2)
        far = gap >= _FAR_RANGES * span
        if (far and code_like) or (negative and gap > _NEAR * np.median(np.diff(measured))):
            sure.append(values[k])
        elif _NINES.fullmatch(text) and _stands_out(values, counts, int(k), gap / span):
            about = finding("ask_code", column=column.name, value=text, rows=int(counts[k]))
            column = _asking(
                column, about, {"missing": {column.name: [text]}}, {"real": {column.name: [text]}}
            )
    if not sure:
        return column
    return _renumbered(
        table,
        column,
        np.where(np.isin(column.numbers, sure), np.nan, column.numbers),
        finding("missing_code"),
    )


def _stands_out(values: Floats, counts: Ints, place: int, gap: float) -> bool:
    if values[place] == -1 and (place > 0 or len(values) < MANY_VALUES):
        return False  # a change or a grade
    others = np.arange(len(values)) != place
    step = max(1, np.median(np.diff(values[others])))
    near = others & (np.abs(values - values[place]) <= _NEAR * step)
    if values[place] == -1 or (gap > _APART_RANGES and counts[near].sum() < counts[place] / 2):
        return bool(counts[place] >= _RECURS)
    if not near.any() and place in (0, len(values) - 1):  # beyond a gap
        return bool(counts[place] >= _FEWEST_CODES)
    # Among real values it must be commoner than chance, or a liking for some digits, would make it.
    usual = counts[near].max(initial=1)
    rarely = pdtrc(counts[place] - 1, usual) < _BY_CHANCE
    return bool(abs(values[place]) > 9 and counts[place] >= _TIMES_COMMONER * usual and rarely)


def _concept_of(column: Column) -> Concept | None:
    found = look_up(column.name, bool(column.unit))
    return None if found is None else dictionary().concepts[found[0]]


def _in_one_written_unit(table: Table, column: Column, concept: Concept | None) -> Column:
    """Cells that name their own units are converted, if the dictionary knows them all."""
    if (
        concept is None
        or not column.question
        or column.question.finding.code != "ask_written_units"
    ):
        return column
    units = [concept.unit_called(unit) for unit in column.written_units]
    if not all(units):
        return column
    sizes = [concept.units[str(unit)] for unit in units]
    factors = sum(
        texts * size / sizes[0]
        for texts, size in zip(column.written_units.values(), sizes, strict=True)
    )
    converted = _renumbered(
        table, column, column.numbers * factors, finding("converted", unit=column.unit)
    )
    return replace(converted, question=None, written_units={})


def _in_one_unit(table: Table, column: Column, concept: Concept | None, spec: FileSpec) -> Column:
    """Two groups of values, alike but for the factor between two units."""
    values = column.values
    logs = np.log(values[values > 0])
    logs = np.sort(logs)[:: 1 + len(logs) // _SAMPLE]
    if (
        column.written_units
        or len(np.unique(logs)) < 2 * _FEWEST_ROWS
        or (cut := _two_groups(logs)) is None
    ):
        return column
    lower, upper = np.split(logs, [cut])
    spread = np.sqrt((lower.var() * cut + upper.var() * len(upper)) / len(logs))
    distance, n_rarer = upper.mean() - lower.mean(), min(cut, len(upper))
    pairs = _unit_pairs(concept, float(np.exp(np.median(upper))))
    tolerance = spread * (_MISFIT + _MISFIT_BY_CHANCE / np.sqrt(n_rarer))
    fitting = [pair for pair in pairs if abs(np.log(pair[2]) - distance) < tolerance]
    if not fitting:
        return column
    fine, coarse, factor = min(fitting, key=lambda pair: abs(np.log(pair[2]) - distance))
    sure = (
        concept is not None
        and distance > _CLEARLY_APART * spread
        and len({pair[2] for pair in fitting}) == 1
    )
    enough = n_rarer >= max(_FEWEST_ROWS, _SECOND_UNIT_SHARE * len(logs))
    likely = enough and distance > (_APART if concept else _CLEARLY_APART) * spread
    is_lower = (column.numbers > 0) & (column.numbers < np.exp((lower[-1] + upper[0]) / 2))
    written = concept and concept.unit_called(
        spec.units.get(column.name) or column.unit or split_unit(column.name)[1]
    )
    to_fine = written == fine if written in (fine, coarse) and written else cut <= len(upper)
    unit = fine if to_fine else coarse
    if sure or (likely and spec.convert_units):
        scale = np.where(is_lower, factor, 1) / (1 if to_fine else factor)
        return _renumbered(
            table,
            column,
            (column.numbers * scale).round(10),
            finding("converted", unit=unit if concept else ""),
        )
    if not likely or column.name in spec.units:
        return column
    about = finding(
        "ask_two_units",
        column=column.name,
        lower=float(np.exp(lower.mean())),
        upper=float(np.exp(upper.mean())),
    )
    return _asking(
        column,
        about,
        {"convert_units": True},
        {"units": {column.name: unit if concept else "none"}},
    )


def _two_groups(logs: Floats) -> int | None:
    """Where to cut sorted values, if two bell curves fit them clearly better than one."""
    count = len(logs)
    below = np.arange(1, count)
    share, sums = below / count, np.cumsum(logs - logs.mean())[:-1]
    within = np.maximum(logs.var() - sums**2 / (below * (count - below)), 1e-12)
    gain = np.log(logs.var() / within) / 2 + share * np.log(share) + (1 - share) * np.log(1 - share)
    best = int(gain.argmax())
    return best + 1 if gain[best] * count > max(_LEAST_GAIN, _LEAST_GAIN_A_ROW * count) else None


def _unit_pairs(concept: Concept | None, larger: float) -> list[tuple[str, str, float]]:
    """The unit of the larger numbers, that of the smaller, and the factor between them."""
    sizes = _POWERS if concept is None else concept.units
    return [
        (fine, coarse, sizes[coarse] / sizes[fine])
        for fine, coarse in permutations(sizes, 2)
        if sizes[coarse] > sizes[fine]
        and (
            concept is None or concept.plausible[0] <= larger * sizes[fine] <= concept.plausible[1]
        )
    ]


def _as_yes_and_no(table: Table, column: Column) -> Column:
    """A few odd cells do not make a column of yes and no into something else."""
    if tuple(column.texts) == (NO, YES) or not 2 < len(column.texts) <= _MOST_ANSWERS:
        return column
    plain = np.array([level_key(text) in (NO, YES) for text in column.texts])
    counts = column.counts
    has_both = {level_key(text) for text in column.texts} >= {NO, YES}
    if not has_both or counts[~plain].sum() > max(2, _ODD_ANSWERS * counts.sum()):
        return column
    meant = np.array([{NO: 0, YES: 1}.get(leading_answer(text), -1) for text in column.texts])
    codes, odd = np.append(meant, -1)[column.codes], np.append(~plain, False)[column.codes]
    changed, blanked = (
        [table.cells(column, rows, what)] if rows.any() else []
        for rows, what in (
            (odd & (codes >= 0), finding("read_as_answer")),
            (odd & (codes < 0), finding("unreadable", kind="yes or no")),
        )
    )
    return replace(
        column,
        codes=codes,
        texts=(NO, YES),
        numbers=np.full(2, np.nan),
        changed=(*column.changed, *changed),
        blanked=(*column.blanked, *blanked),
    )


def _asking_about_spellings(column: Column, spec: FileSpec) -> Column:
    """Anaemia and anemia are one level, but only the user knows of ileum and ilium."""
    counts = column.counts
    commonest = np.argsort(-counts, kind="stable")[:_MOST_SPELLINGS]
    common = [column.texts[k] for k in commonest if counts[k] >= _RECURS]
    for usual, other in combinations(common, 2):
        if a_letter_apart(usual, other) and not spec.is_real(column.name, other):
            about = finding("ask_spelling", column=column.name, usual=usual, other=other)
            return _asking(
                column,
                about,
                {"same": {column.name: {other: usual}}},
                {"real": {column.name: [other]}},
            )
    return column


def a_letter_apart(first: str, second: str) -> bool:
    """In one long word, so that neither "stage II" nor "type B" is a slip."""
    words, other_words = fold(first).split(), fold(second).split()
    differing = [pair for pair in zip(words, other_words, strict=False) if pair[0] != pair[1]]
    if len(words) != len(other_words) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(short) < _SHORTEST_WORD or not (short + long).isalpha() or short[0] != long[0]:
        return False
    shortened = [long[:k] + long[k + 1 :] for k in range(len(long))]
    if len(short) < len(long):
        return short in shortened
    return any(short[:k] + short[k + 1 :] in shortened for k in range(len(short) - 1))
