"""Which rows are held out. A patient's rows always stay together."""

from dataclasses import dataclass

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.support.arrays import Ints
from pdrisk.training.recipe import Recipe, ValidationName

OUTER_FOLDS = 5
MOST_CENTRES_ALONE = 8
ENOUGH_HELD_OUT = 100  # patients of the rarest class
FEWEST_TO_TRAIN = 5  # of each class: one for each fold of the bag


@dataclass(frozen=True)
class Split:
    training: Ints
    held_out: Ints


def require_every_class(cohort: Cohort, where: str, remedy: str) -> None:
    counts = cohort.patients_by_class
    if counts.min() < FEWEST_TO_TRAIN:
        raise InputError(
            f"{where}, {counts.min()} patients with the outcome {cohort.classes[counts.argmin()]!r} "
            f"are left to train on, and at least {FEWEST_TO_TRAIN} are needed. {remedy}"
        )


def assign_folds(cohort: Cohort, n_folds: int, rng: np.random.Generator) -> Ints:
    """Each row's fold. Patients are assigned in turn, stratified by the rarest class that they reach."""
    patient = cohort.patients.number
    rarity = np.argsort(np.argsort(-cohort.patients_by_class, kind="stable")) + 1
    stratum = np.zeros(patient.max() + 1, int)
    np.maximum.at(stratum, patient, rarity[cohort.outcome] * (cohort.weight > 0))
    if (follow_up := cohort.follow_up) is not None:
        # By cause and time, so that the folds are alike at every horizon.
        events = follow_up.duration[follow_up.event]
        cuts = np.quantile(events, np.arange(1, 8) / 8) if len(events) else events
        interval = np.searchsorted(
            np.sort([*cuts, *(one.length for one in cohort.horizons)]), follow_up.duration
        )
        cause = np.array([0, 2, 1])[follow_up.cause]
        stratum = np.zeros_like(stratum)
        np.maximum.at(stratum, patient, 100 * cause + 99 - interval)
    place = np.argsort(np.lexsort((rng.random(len(stratum)), stratum)))
    return place[patient] % n_folds


def overlap(cohort: Cohort) -> int:
    """How many of a patient's repeated predictions fall within the shortest horizon."""
    if not (cohort.spec.every and cohort.horizons):
        return 1
    gaps = np.diff(np.asarray(cohort.patients.time))[np.diff(cohort.patients.group) == 0]
    shortest = min(one.length for one in cohort.horizons)
    return max(1, int(shortest / np.median(gaps) + 0.1)) if len(gaps) else 1


def chosen_validation(cohort: Cohort, recipe: Recipe) -> ValidationName:
    if recipe.validation != "auto":
        return recipe.validation
    held_out = cohort.patients_by_class.min() * (1 - recipe.training_share)
    return "holdout" if round(held_out) >= ENOUGH_HELD_OUT else "nested"


def outer_splits(cohort: Cohort, recipe: Recipe) -> list[Split]:
    """They depend on the cohort, the validation and the seed alone, so models can be compared."""
    rng = np.random.default_rng(recipe.seed)
    validation = chosen_validation(cohort, recipe)
    if validation == "temporal":
        splits = [_latest(cohort, recipe.training_share)]
    elif validation == "holdout":
        # Stepping by 7 in 20 spreads the held-out folds evenly along each stratum.
        held_out = assign_folds(cohort, 20, rng) * 7 % 20 < round(20 * (1 - recipe.training_share))
        splits = [Split(np.flatnonzero(~held_out), np.flatnonzero(held_out))]
    else:
        by_centre = validation == "centre"
        fold = _by_centre(cohort) if by_centre else assign_folds(cohort, OUTER_FOLDS, rng)
        splits = [
            Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)
        ]
    for split in splits:
        require_every_class(
            cohort.take(split.training),
            f"Under {validation} validation",
            "Choose another validation, or add patients.",
        )
    tested = cohort.take(np.concatenate([split.held_out for split in splits]))
    if tested.patients_by_class.min() < 2:
        raise InputError(
            f"Under {validation} validation, one outcome is all but absent from the held-out "
            "patients, so nothing can be judged. Choose nested validation."
        )
    return splits


def _by_centre(cohort: Cohort) -> Ints:
    """A patient who was seen at two centres goes with the first."""
    if cohort.centre is None:
        raise InputError(
            "Validation by centre needs to know the centres. Name their column.", "centre"
        )
    _, first, patient = np.unique(cohort.patients.group, return_index=True, return_inverse=True)
    _, centre, sizes = np.unique(
        cohort.centre[first][patient].astype(str), return_inverse=True, return_counts=True
    )
    if len(sizes) < 2:
        raise InputError(
            f"Column {cohort.spec.centre!r} holds one centre, so none can be held out. Choose nested validation."
        )
    if len(sizes) <= MOST_CENTRES_ALONE:
        return centre
    fold, filled = np.zeros(len(sizes), int), np.zeros(OUTER_FOLDS)
    for largest in np.argsort(-sizes, kind="stable"):
        fold[largest] = filled.argmin()
        filled[fold[largest]] += sizes[largest]
    return fold[centre]


def _latest(cohort: Cohort, training_share: float) -> Split:
    """Patients who came too late to reach the horizon are on neither side."""
    time = cohort.patients.time
    if time is None:
        raise InputError("Temporal validation needs each row's date. Name its column.", "time")
    patient = cohort.patients.number
    entries = np.full(patient.max() + 1, np.inf)
    np.fmin.at(entries, patient, time)
    last_entry = np.nanmax(time)
    if cohort.follow_up is not None:
        last_entry = np.nanmax(time + cohort.follow_up.duration) - cohort.follow_up.horizon
    in_time = entries[entries <= last_entry]
    eligible = np.unique(in_time)
    if len(eligible) < 2:
        raise InputError(
            f"By column {cohort.spec.time!r}, no patients entered later than others and could still "
            "reach the horizon. Name a calendar date as the time, or choose nested validation."
        )
    cut = max(np.quantile(in_time, training_share, method="higher"), eligible[1])
    entry = entries[patient]
    return Split(
        np.flatnonzero(entry < cut), np.flatnonzero((entry >= cut) & (entry <= last_entry))
    )
