"""Finding one patient's rows without an identifier, by values that they share far beyond chance.

Likely pairs of rows suggest which columns never change within a patient. Each suggestion is then
tested on the whole table. Blanks are no evidence, and neither is a column that follows from others.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pdrisk.intake.checks.association import determines, row_hashes
from pdrisk.intake.checks.profile import ColumnProfile
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.table import Column

_PROBES = 300
_MOST_COMPARISONS = 5e7
_BEYOND_CHANCE = 3
_FOLLOWS = 0.9  # the share of a column's variance that others explain
_MOST_LEFT_OUT_IN_TURN = 20
_ROWS_SAMPLED = 2000
_FEWEST_PROBES, _FEWEST_PAIRS, _FEWEST_PATIENTS = 20, 10, 20
_LIKELIEST_SHARES = (1, 0.7, 0.4, 0.2, 0.1)  # of the pairs, tried in turn
_NEARLY_ALL, _OFTEN_FILLED = (0.97, 0.85), 0.3  # of those pairs, for a column that never changes
_LEAST_REPEATED, _LEAST_EXCESS = 0.05, 0.03  # of the rows, unless they are copies
_LEAST_EXCESS_COPIES = 0.9  # rows: one copy is enough where chance gives next to none
_MOST_NAMESAKES = 0.5
_MANY_ROWS, _LARGEST_ONE_IN = 20, 10  # a group beyond both is no single patient
_OFTEN_EQUAL, _TIMES_CHANCE = 0.1, 5  # of the rows, beyond this multiple of what chance gives
_NEARLY_CONSTANT = 0.7  # the chance that two rows agree


@dataclass(frozen=True)
class Link:
    group: Ints
    columns: list[str]
    copies: bool  # the rows are equal in every column
    excess: float  # rows that repeat another, beyond what chance might give


def linked_rows(
    profiles: list[ColumnProfile], centre: Column | None, only_copies: bool
) -> Link | None:
    profiles = [one for one in profiles if one.distinct > 1]
    if not profiles:
        return None
    codes = np.array(
        [np.where(one.column.missing, -1, one.column.codes) for one in profiles], np.int32
    )
    links = [_link(profiles, codes, copies=True)]
    if not only_copies:
        varies_in_centre = np.array(
            [centre is None or not determines(centre.codes, column) for column in codes]
        )
        for fixed in _suggestions(codes):
            places = [place for place in fixed if varies_in_centre[place]]
            if 1 < len(places) < varies_in_centre.sum():
                links.append(
                    _link([profiles[place] for place in places], codes[places], copies=False)
                )
    return max(filter(None, links), key=lambda link: link.excess, default=None)


def _suggestions(codes: Ints) -> list[tuple[int, ...]]:
    """Sets of columns that agree within nearly all of the likeliest pairs."""
    rows = codes.shape[1]
    probes = np.random.default_rng(0).permutation(rows - 1)[:_PROBES]
    surprise = np.array([-np.log(_frequencies(column)[probes]) for column in codes], np.float32)
    pairs = [(np.arange(len(probes)), probes + 1)]  # a patient's rows are often together
    if (searched := min(len(probes), int(_MOST_COMPARISONS / codes.size))) >= _FEWEST_PROBES:
        shared = np.zeros((searched, rows), np.float32)
        for column, weight in zip(codes, surprise, strict=True):
            shared += (column == column[probes[:searched], None]) * weight[:searched, None]
        shared[np.arange(searched), probes[:searched]] = -1
        pairs.append((np.arange(searched), shared.argmax(axis=1)))
    found = set()
    for chosen, partners in pairs:
        first, second = codes[:, probes[chosen]], codes[:, partners]
        both_filled = (first >= 0) & (second >= 0)
        agree = both_filled & (first == second)
        order = np.argsort(-(agree * surprise[:, chosen]).sum(axis=0), kind="stable")
        for share in _LIKELIEST_SHARES:
            top = order[: max(_FEWEST_PAIRS, int(share * len(order)))]
            filled, agreeing = both_filled[:, top].sum(axis=1), agree[:, top].sum(axis=1)
            for nearly_all in _NEARLY_ALL:
                fixed = (agreeing >= nearly_all * filled) & (filled > _OFTEN_FILLED * len(top))
                found.add(tuple(np.flatnonzero(fixed).tolist()))
    return sorted(found)


def _frequencies(codes: Ints) -> Floats:
    """Of each row's value, among the filled rows. A blank's is 1, which tells nothing."""
    counts = np.bincount(codes + 1)
    return np.where(codes < 0, 1, counts[codes + 1] / max(1, counts[1:].sum()))


def _link(profiles: list[ColumnProfile], codes: Ints, copies: bool) -> Link | None:
    rows = codes.shape[1]
    _, first, group, sizes = np.unique(row_hashes(codes.astype(float), rows), True, True, True)
    fewest_repeats = 1 if copies else _LEAST_REPEATED * rows
    if rows - len(first) < fewest_repeats or len(first) < _FEWEST_PATIENTS:
        return None
    independent = _independent(profiles, first)
    if not copies and sum(profiles[k].is_fine_measure for k in independent) < 2:
        return None
    keys = codes[independent][:, first]
    # For each set of values, how many other patients would share it by chance.
    namesakes = len(first) * np.prod([_frequencies(row) for row in keys], axis=0)
    distinctive = namesakes < _MOST_NAMESAKES
    repeats = int((sizes[distinctive] - 1).sum())
    if not repeats or sizes[distinctive].max() > max(_MANY_ROWS, rows / _LARGEST_ONE_IN):
        return None
    # Were every row a patient of its own, this many would repeat another.
    if_strangers = (
        np.minimum(namesakes * rows / len(first) / 2, 1)[distinctive] @ sizes[distinctive]
    )
    by_chance = max(if_strangers, _from_near_misses(keys[:, distinctive]))
    excess = repeats - _BEYOND_CHANCE * (by_chance + np.sqrt(by_chance))
    if excess < (_LEAST_EXCESS_COPIES if copies else _LEAST_EXCESS * rows):
        return None
    group = np.where(distinctive[group], group, len(first) + np.arange(rows))
    return Link(
        np.unique(group, return_inverse=True)[1], [one.name for one in profiles], copies, excess
    )


def _independent(profiles: list[ColumnProfile], rows: Ints) -> list[int]:
    """Without those that follow from the ones before, as a duration or a body mass index does."""
    rows = rows[:_ROWS_SAMPLED]
    values = pd.DataFrame({place: one.ordered[rows] for place, one in enumerate(profiles)})
    follows = np.zeros(len(profiles), bool)
    for form in (values, values.rank()):
        centred = (form - form.mean()).fillna(0).to_numpy()
        unexplained = np.zeros(len(profiles))
        unexplained[: min(centred.shape)] = np.diagonal(np.linalg.qr(centred, mode="r")) ** 2
        follows |= unexplained <= (1 - _FOLLOWS) * (centred**2).sum(axis=0)
    # A time to another event is the follow-up itself on many rows, whatever their correlation.
    fine = [
        place for place, one in enumerate(profiles[:_MOST_LEFT_OUT_IN_TURN]) if one.is_fine_measure
    ]
    for first, second in combinations(fine, 2):
        equal = values[first] == values[second]
        by_chance = (values[first] == np.roll(values[second], len(values) // 2)).mean()
        follows[second] |= equal.mean() > _OFTEN_EQUAL + _TIMES_CHANCE * by_chance
    return np.flatnonzero(~follows).tolist()


def _from_near_misses(keys: Ints) -> float:
    """Where columns go together, chance gives more matches, and more that miss by one column too."""
    expected = 0.0
    for place, column in enumerate(keys[:_MOST_LEFT_OUT_IN_TURN]):
        if (chance := float(_frequencies(column).mean())) < _NEARLY_CONSTANT:
            rest = row_hashes(np.delete(keys, place, axis=0).astype(float), len(column))
            expected = max(expected, (len(column) - len(np.unique(rest))) * chance / (1 - chance))
    return expected
