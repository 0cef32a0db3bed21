"""Forward selection: each step adds the variable with the most to say, by its score test."""

from collections.abc import Iterator

import numpy as np

from pdrisk.cohort.cohort import Target
from pdrisk.cohort.survival import EVENT, cox_loss
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.ridge import fit_logistic_ridge, fit_ridge

_PENALTY = 2.0
_MOST_ROWS = 20_000


def forward(
    inputs: Floats, owner: Ints, target: Target, weight: Floats
) -> Iterator[tuple[int, bool]]:
    """The variables in turn, each with whether it adds more than noise would.

    `owner` is each input's variable, or -1 to pass it over. With times, it is for the event's hazard.
    """
    rows = np.arange(0, len(weight), 1 + len(weight) // _MOST_ROWS)
    inputs, target, weight = inputs[rows].astype(float), target.take(rows), weight[rows]
    left: list[Ints] = [np.flatnonzero(owner == one) for one in np.unique(owner[owner >= 0])]
    used = np.empty(0, int)
    outcomes = (
        [EVENT] if target.time is not None or target.label.max() < 2 else np.unique(target.label)
    )
    while left:
        each = [
            _gains(inputs, used, left, target.label == k, target.time, weight) for k in outcomes
        ]
        gains = np.sum(each, axis=0)
        best = int(np.argmax(gains))
        yield int(owner[left[best][0]]), bool(np.max(gains) > 0)
        used = np.append(used, left.pop(best))


def _gains(
    inputs: Floats,
    used: Ints,
    left: list[Ints],
    event: np.ndarray,
    time: Floats | None,
    weight: Floats,
) -> Floats:
    """For each group of inputs, its score statistic less what chance would give it."""
    design = np.column_stack([inputs[:, used], np.ones(len(event))])
    if time is None:
        point = fit_logistic_ridge(inputs[:, used], 1.0 * event, weight, _PENALTY)
        risk = 1 / (1 + np.exp(-design @ point))
        error, curvature = weight * (risk - event), weight * risk * (1 - risk)
    else:
        loss = cox_loss(time, event)
        error = loss(inputs[:, used] @ fit_ridge(inputs[:, used], loss, 1, _PENALTY)[0])[1][:, 0]
        curvature = (error + event).clip(0)
    weighted = design * curvature[:, None]
    # What each input holds that those in the model do not.
    rest = inputs - design @ np.linalg.solve(
        weighted.T @ design + 1e-6 * np.eye(design.shape[1]), weighted.T @ inputs
    )
    scores, scaled, gains = error @ rest, rest * np.sqrt(curvature)[:, None], []
    for columns in left:
        information = scaled[:, columns].T @ scaled[:, columns]
        inverse = np.linalg.inv(information + _PENALTY * np.eye(len(columns)))
        gains.append(scores[columns] @ inverse @ scores[columns] - np.trace(inverse @ information))
    return np.array(gains)
