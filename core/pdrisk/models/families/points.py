"""A bedside score: a regression's effects, rounded to whole points at round cut-offs.

After the idea in "Presentation of multivariate data for clinical use: The Framingham Study risk
score functions". The bands and the size of a point are our own.
"""

import numpy as np

from pdrisk.features.encoder import Encoder, Form
from pdrisk.models.families.family import Family, Sample, one_by_one
from pdrisk.models.families.logistic import PENALTY, coefficients
from pdrisk.models.fitted.networks import Layers
from pdrisk.search.space import Settings
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.ridge import fit_logistic_ridge

MOST_VARIABLES = 10
_POINTS_AN_SD = 5  # of the log-odds. Coarser points cost AUC, and finer ones are harder to add up


def _fit(sample: Sample, settings: Settings) -> Layers:
    """Its one hidden unit is the total."""
    encoder, inputs = sample.encoder, sample.inputs.astype(float)
    assert encoder is not None
    smooth = sample.kept[encoder.form[sample.kept] != Form.AT_LEAST]
    effects = (
        inputs[:, smooth] * coefficients(inputs[:, smooth], sample, settings["penalty"])[0][:, 0]
    )
    point = max(effects.sum(axis=1).std(), 1e-6) / _POINTS_AN_SD
    points, least = np.zeros(inputs.shape[1]), 0.0
    for variable in np.unique(encoder.owner[smooth]):
        effect = effects[:, encoder.owner[smooth] == variable].sum(axis=1) / point
        marks, own = _points_of(encoder, int(variable), inputs, effect)
        points[marks] = own
        least += (inputs[:, marks] @ own).min()
    total = inputs @ points - least
    slope, level = fit_logistic_ridge(
        total[:, None] * point, sample.targets[:, 0], sample.weight, 1e-3
    )
    # Shrunk no less than the regression was.
    scale = point * float(np.clip(slope, 0.02, 1))
    level += (slope * point - scale) * total.mean()
    weights = points[:, None], np.array([[scale]])
    biases = np.array([_LIFT - least]), np.array([level - scale * _LIFT])
    return Layers(
        weights=[one.astype(np.float32) for one in weights],
        biases=[one.astype(np.float32) for one in biases],
    )


_LIFT = 100.0  # keeps the total clear of the unit's bend at 0, whatever a new patient's values


def _points_of(
    encoder: Encoder, variable: int, inputs: Floats, effect: Floats
) -> tuple[Ints, Floats]:
    """One variable's marks, and the whole points that each adds."""
    own = encoder.owner == variable
    steps = np.flatnonzero(own & (encoder.form == Form.AT_LEAST))
    blank = np.flatnonzero(own & (encoder.form == Form.BLANK))
    is_number = (encoder.form[own] <= Form.LOGARITHM).any()
    marks = steps if is_number else np.flatnonzero(own & (encoder.form == Form.EQUALS))
    band = inputs[:, marks] @ (np.ones(len(marks)) if is_number else np.arange(1, len(marks) + 1))
    band, missing = band.round().astype(int), inputs[:, blank].any(axis=1)
    counts = np.bincount(band[~missing], minlength=len(marks) + 1)
    means = np.bincount(band[~missing], effect[~missing], len(counts)) / np.maximum(counts, 1)
    if counts.any():  # an empty band is like its neighbours, and an unseen level like the commonest
        seen = np.flatnonzero(counts)
        if is_number:
            means = np.interp(np.arange(len(counts)), seen, means[seen])
        else:
            means = np.where(counts, means, means[counts.argmax()])
    shifted = means + np.linspace(0, 0.9, 10)[:, None]
    errors = shifted - shifted.round()
    spread = np.average(errors**2, 1, counts + 1e-9) - np.average(errors, 1, counts + 1e-9) ** 2
    whole = shifted[spread.argmin()].round()
    points = np.diff(whole) if is_number else whole[1:] - whole[0]
    if_blank = np.round(effect[missing].mean() - means[band[missing][0]]) if missing.any() else 0.0
    return np.append(marks, blank), np.append(points, np.full(len(blank), if_blank))


FAMILY = Family(
    "Points score",
    "A bedside score: whole points for up to ten variables, and a table from the total to the risk.",
    {"penalty": PENALTY},
    one_by_one(_fit),
    scaling="steps",
    printable=True,
    seconds=(0.001, 0.025),
)
