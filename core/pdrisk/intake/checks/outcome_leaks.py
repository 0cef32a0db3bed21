"""The check for columns whose values or blanks alone give the outcome away."""

from dataclasses import dataclass

import numpy as np

from pdrisk.cohort.audit import OneOutcomeLevel
from pdrisk.cohort.cohort import Cohort, judged_classes
from pdrisk.findings import Finding, finding
from pdrisk.intake.checks.association import binned, coded, held_out_auc, ordered_auc
from pdrisk.intake.outcome import FEWEST_EVENTS
from pdrisk.support.arrays import Bools, Floats, Ints

GIVES_AWAY = 0.99
_EXACT = 0.999
_FEW_VALUES = 20
_ENOUGH_TO_TRUST = 40  # patients in the rarer class
_COARSE_BINS, _FINE_BINS = 4, 40
_CLEAR_GAP = 5  # standard deviations between the classes
_BLANKS_BY_CHANCE, _LEVEL_BY_CHANCE = 1e-9, 1e-3  # probabilities of having one outcome by luck
_FEWEST_IN_LEVEL = 5  # patients
_ROWS_SAMPLED = 2000


@dataclass(frozen=True)
class _Contrast:
    """One yes-or-no fact about the outcome, on the rows where it is known."""

    rows: Ints
    event: Bools
    group: Ints

    def patients(self, among: Bools) -> tuple[int, int]:
        without, having = (
            np.count_nonzero(np.bincount(self.group[among & side]))
            for side in (~self.event, self.event)
        )
        return int(without), int(having)


@dataclass(frozen=True)
class _Separation:
    auc: float  # to rank the columns by
    proven: float  # the highest AUC, on all rows or the filled ones, that is more than luck
    by_blanks: bool


def check_outcome(cohort: Cohort) -> tuple[dict[str, Finding], dict[str, float]]:
    """The reason for each column that leaks, and every column's AUC alone."""
    classes, endings = _contrasts(cohort)
    reasons, strength = {}, {}
    for variable, values in cohort.patients.columns():
        values = np.where(values > 0, values, np.nan) if variable.blank_is_no else values
        codes = coded(values)
        ordered = variable.kind == "number"
        by_class = [_separation(contrast, values, codes, ordered) for contrast in classes]
        by_ending = [_separation(contrast, values, codes, ordered) for contrast in endings]
        strength[variable.name] = float(np.mean([separation.auc for separation in by_class]))
        proven = [separation.proven for separation in by_class]
        auc = max([float(np.mean(proven)), *(separation.proven for separation in by_ending)])
        best = max(proven)
        if any(separation.by_blanks for separation in by_class + by_ending):
            reasons[variable.name] = finding("filled_by_outcome")
        elif auc >= GIVES_AWAY or (best >= _EXACT and codes.max() <= _FEW_VALUES):
            reasons[variable.name] = finding("gives_away", auc=max(auc, best))
    return reasons, strength


def _contrasts(cohort: Cohort) -> tuple[list[_Contrast], list[_Contrast]]:
    """About the classes, and about how follow-up ended, which may be after the horizon."""
    group = cohort.patients.number
    known, everyone = np.flatnonzero(cohort.weight > 0), np.arange(len(cohort))
    asked = judged_classes(len(cohort.classes))
    classes = [_Contrast(known, cohort.outcome[known] == place, group[known]) for place in asked]
    if (follow_up := cohort.follow_up) is None:
        return classes, []
    endings = [follow_up.event]
    if follow_up.competing.any():
        endings += [follow_up.competing, follow_up.event | follow_up.competing]
    return classes, [_Contrast(everyone, ending, group) for ending in endings]


def _separation(contrast: _Contrast, values: Floats, codes: Ints, ordered: bool) -> _Separation:
    codes, event, group = codes[contrast.rows], contrast.event, contrast.group
    filled = codes > 0
    n_filled, n_patients = contrast.patients(filled), contrast.patients(np.ones_like(filled))
    if min(n_patients) < FEWEST_EVENTS:
        return _Separation(0.5, 0.5, False)
    auc = proven = held_out_auc(codes, event, group)
    if ordered and codes.max() > _FEW_VALUES:
        # Many levels can hide a leak, but they flatter an honest column.
        auc = held_out_auc(binned(codes, _COARSE_BINS), event, group)
        if min(n_patients) >= _ENOUGH_TO_TRUST:
            proven = max(proven, held_out_auc(binned(codes, _FINE_BINS), event, group))
    if min(n_filled) >= FEWEST_EVENTS and not filled.all():
        proven = max(proven, held_out_auc(codes[filled], event[filled], group[filled]))
    if ordered and min(n_filled) > 0:
        rank_auc = 0.5 + abs(ordered_auc(codes[filled], event[filled]) - 0.5)
        auc = max(auc, 0.5 + (rank_auc - 0.5) * filled[event].mean() * filled[~event].mean())
        measured, rarer = values[contrast.rows][filled], min(n_filled)
        if rank_auc >= GIVES_AWAY and _more_than_luck(rank_auc, rarer, measured, event[filled]):
            proven = max(proven, rank_auc)
    share = n_patients[n_filled[1] > 0] / sum(n_patients)
    whole_class = n_filled in ((n_patients[0], 0), (0, n_patients[1]))
    one_sided = min(n_filled) == 0 and (share ** max(n_filled) < _BLANKS_BY_CHANCE or whole_class)
    return _Separation(max(auc, proven) if proven >= GIVES_AWAY else auc, proven, one_sided)


def _more_than_luck(auc: float, rarer: int, values: Floats, event: Bools) -> bool:
    """In a small cohort an honest measurement can separate the classes, but only just."""
    if rarer >= _ENOUGH_TO_TRUST or (rarer >= _ENOUGH_TO_TRUST / 2 and auc == 1):
        return True
    gap = abs(values[event].mean() - values[~event].mean())
    spread = np.sqrt((values[event].var() + values[~event].var()) / 2)
    return rarer >= FEWEST_EVENTS and bool(gap > _CLEAR_GAP * spread)


def one_outcome_levels(cohort: Cohort) -> list[OneOutcomeLevel]:
    """Levels and blanks whose patients all have one outcome, where chance would not give that."""
    known = np.flatnonzero(cohort.weight > 0)
    outcome, group = cohort.outcome[known], cohort.patients.group[known]
    classes = len(cohort.classes)
    shares = np.bincount(outcome, minlength=classes) / len(outcome)
    found = []
    for variable, values in cohort.patients.take(known).columns():
        if variable.kind == "number" and len(np.unique(values[:_ROWS_SAMPLED])) > _FEW_VALUES:
            levels, codes = np.array([np.inf, np.nan]), np.isnan(values).astype(int)
        else:
            levels, codes = np.unique(values, return_inverse=True)
        counts = np.bincount(codes * classes + outcome, minlength=len(levels) * classes)
        for code, tally in enumerate(counts.reshape(-1, classes)):
            level, place = levels[code], tally.argmax()
            # One patient's sixty visits are one piece of evidence.
            patients = len(np.unique(group[codes == code])) if tally[place] == tally.sum() else 0
            beyond_chance = shares[place] ** patients < _LEVEL_BY_CHANCE / len(levels)
            if patients >= _FEWEST_IN_LEVEL and beyond_chance:
                found.append(
                    OneOutcomeLevel(
                        column=variable.name,
                        level="filled in" if level == np.inf else variable.show(level),
                        outcome=cohort.classes[place],
                        rows=int(tally[place]),
                    )
                )
    return sorted(found, key=lambda level: -level.rows)
