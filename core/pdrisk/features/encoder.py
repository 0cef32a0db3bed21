"""Imputing, encoding, scaling and PCA. Before PCA, each input depends on one variable alone."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, Literal, Self

import numpy as np

from pdrisk.cohort.patients import Patients, Variable
from pdrisk.cohort.schema import MOST_CODES, safe_range
from pdrisk.errors import InputError
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.frozen import Array, Frozen

# "capped" keeps a regression printable. "steps" adds a mark at each round cut-off, for a score.
Scaling = Literal["robust", "standard", "minmax", "capped", "steps"]
_PRINTABLE = ("capped", "steps")
# Pro-PD's dual input: the values themselves, their distances outside target ranges, or both.
Inputs = Literal["local", "global", "both"]

FEWEST_ROWS = 5  # a level or a blank seen less often than this gets no column
BLANK_SHARE = 0.03
SKEWED = 1.0
_MOST_BANDS = 10


class Form(IntEnum):
    """How a column is made from its variable's value and its own `constant`."""

    VALUE = 0
    LOGARITHM = 1  # ln(value + constant) if capped; else asinh(value / constant)
    EQUALS = 2
    BLANK = 3
    BELOW = 4  # the distance below a limit
    ABOVE = 5
    AT_LEAST = 6

    def of(self, value: Floats, constant: Floats | float, blank: Any) -> Any:
        """From values that have been filled in and capped."""
        match self:
            case Form.LOGARITHM:
                return np.log(value + constant)
            case Form.EQUALS:
                return value == constant
            case Form.BLANK:
                return blank
            case Form.BELOW:
                return np.maximum(constant - value, 0)
            case Form.ABOVE:
                return np.maximum(value - constant, 0)
            case Form.AT_LEAST:
                return value >= constant
        return value


class Encoder(Frozen):
    fill: Array  # (variables,) the median, or the commonest level
    owner: Array  # (columns,) the variable that each column comes from
    form: Array
    constant: Array
    centre: Array
    spread: Array
    scaling: Scaling
    caps: Array | None = None  # (2, variables) the lowest and the highest value that count

    @classmethod
    def fit(cls, patients: Patients, scaling: Scaling, inputs: Inputs = "local") -> Self:
        fill, caps, columns = [], [], []
        for owner, variable in enumerate(patients.variables):
            column = patients.values[:, owner]
            seen = np.sort(column[~np.isnan(column)])
            typical = _typical(variable, seen)
            fill.append(
                float(f"{typical:.4g}") if scaling in _PRINTABLE and typical % 1 else typical
            )
            caps.append(_caps(variable, seen))
            forms = [*_forms(variable, seen, len(column) - len(seen), scaling, inputs != "local")]
            if scaling == "steps" and variable.kind == "number":
                forms += [
                    (Form.AT_LEAST, cut) for cut in _cut_offs(seen, Form.LOGARITHM in dict(forms))
                ]
            columns += [(form, owner, constant) for form, constant in forms]
        if inputs == "global":
            columns = [column for column in columns if column[0] in (Form.BELOW, Form.ABOVE)]
        if not columns:
            raise InputError(
                "Global inputs need a measured variable, and there is none. Use local inputs."
            )
        forms_, owners, constants = map(np.array, zip(*sorted(columns), strict=True))
        unscaled = cls(
            fill=np.array(fill),
            owner=owners,
            form=forms_,
            constant=constants.astype(float),
            centre=np.zeros(len(owners)),
            spread=np.ones(len(owners)),
            scaling=scaling,
            caps=np.array(caps).T if scaling in _PRINTABLE else None,
        )
        centre, spread = _scale(unscaled._columns(patients.values), forms_, scaling, patients.group)
        return unscaled.but(centre=centre, spread=spread)

    @property
    def is_global(self) -> Bools:
        """The columns that set a value against a limit: the dual input's second block."""
        return np.isin(self.form, (Form.BELOW, Form.ABOVE))

    @property
    def is_mark(self) -> Bools:
        """The columns that hold only 0 or 1 before they are scaled."""
        return np.isin(self.form, (Form.EQUALS, Form.BLANK, Form.AT_LEAST))

    def __call__(self, values: Floats) -> Floats:
        columns = self._columns(values)
        columns -= self.centre
        columns /= self.spread
        if self.scaling == "robust":
            # Smooth clipping: an extreme value counts as extreme, and no more than that.
            columns /= np.sqrt(1 + columns * columns / 9)
        return columns

    def decoded(self, inputs: Floats) -> Floats:
        """About the values that would give these columns, which may be averages of several rows."""
        columns = inputs[:, : len(self.owner)].astype(float)
        if self.scaling == "robust":
            columns = columns / np.sqrt((1 - columns * columns / 9).clip(1e-3))
        columns = columns * self.spread + self.centre
        values = np.tile(self.fill, (len(columns), 1))
        for place in np.argsort(-self.form, kind="stable"):  # the surest form comes last
            column, constant, value = (
                columns[:, place],
                self.constant[place],
                values.T[self.owner[place]],
            )
            match self.form[place]:
                case Form.VALUE:
                    value[:] = column
                case Form.LOGARITHM if self.caps is None:
                    value[:] = np.sinh(column) * constant
                case Form.LOGARITHM:
                    value[:] = np.exp(column) - constant
                case Form.EQUALS:
                    value[column > 0.5] = constant
        return values

    def _columns(self, values: Floats) -> Floats:
        columns = values.take(self.owner, axis=1)
        blank = np.isnan(columns)
        np.copyto(columns, self.fill[self.owner], where=blank)
        if self.caps is not None:
            np.clip(columns, *self.caps[:, self.owner], out=columns)
        edges = np.searchsorted(self.form, range(len(Form) + 1))
        for form in Form:
            block = slice(edges[form], edges[form + 1])
            value, constant = columns[:, block], self.constant[block]
            if form is Form.LOGARITHM and self.caps is None:
                columns[:, block] = np.arcsinh(value / constant)
            else:
                columns[:, block] = form.of(value, constant, blank[:, block])
        return columns


def _typical(variable: Variable, seen: Floats) -> float:
    if not len(seen):
        return 0.0
    if variable.kind == "category":
        return float(np.bincount(seen.astype(int)).argmax())
    return float(seen[len(seen) // 2])


def _caps(variable: Variable, seen: Floats) -> tuple[float, float]:
    """Round figures near the 1st and the 99th centile, so that no slip of the hand rules a risk."""
    if variable.kind == "category" or len(np.unique(seen)) <= MOST_CODES:
        return -np.inf, np.inf
    low, high = np.quantile(seen, [0.01, 0.99])
    low, high = (low, high) if high > low else seen[[0, -1]]
    step = 10 ** np.floor(np.log10((high - low) / 8))
    low, high = np.floor(low / step) * step, np.ceil(high / step) * step
    return float(f"{low:.10g}"), float(f"{high:.10g}")


def _cut_offs(seen: Floats, skewed: bool) -> list[float]:
    """Round values that part the patients into about eight bands, such as decades of age."""
    levels = np.unique(seen)
    if len(levels) <= MOST_CODES:
        cuts = levels[1:]
    else:
        low, high = np.quantile(seen, [0.03, 0.97])
        ladder = np.outer(
            10.0 ** np.arange(-6, 10), (1, 1.5, 2, 3, 5, 7) if skewed else (1, 2, 5)
        ).ravel()
        # Where many have none, the first cut-off parts those from the least that others have.
        least = np.quantile(seen[seen > 0], 0.03) if skewed and low <= 0 else 0
        first = ladder[np.searchsorted(ladder, least, "right").clip(1) - 1]
        cuts = ladder[(ladder > low) & (ladder >= first) & (ladder <= high)]
        if not skewed or len(cuts) < 4:
            step = ladder[np.searchsorted(ladder, max(high - low, 1e-6) / _MOST_BANDS)]
            cuts = step * np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1)
        if not (levels % 1).any():
            cuts = np.unique(np.ceil(cuts.round(9)))
        cuts = np.array([float(f"{cut:.10g}") for cut in cuts[:: 1 + len(cuts) // _MOST_BANDS]])
    below = np.searchsorted(seen, cuts)
    enough = (np.diff(below, prepend=0) > 0) & (np.minimum(below, len(seen) - below) >= FEWEST_ROWS)
    return cuts[enough].tolist()


def _forms(
    variable: Variable, seen: Floats, blanks: int, scaling: Scaling, limits: bool
) -> Iterator[tuple[Form, float]]:
    levels, counts = np.unique(seen, return_counts=True)
    common = levels[counts >= FEWEST_ROWS]
    if blanks >= max(FEWEST_ROWS, BLANK_SHARE * len(seen)):
        yield Form.BLANK, 0
    if len(levels) < 2:
        yield Form.EQUALS, np.inf  # never true, so that a new value cannot move the risk
    elif len(levels) == 2 and variable.kind == "category":
        yield Form.EQUALS, levels[counts.argmin()]
    elif variable.kind == "category":
        yield from ((Form.EQUALS, level) for level in (common if len(common) else levels))
    elif len(levels) <= MOST_CODES:
        yield Form.VALUE, 0
        if len(levels) > 2 and (levels == levels.round()).all():
            yield from ((Form.EQUALS, level) for level in common)
    else:
        form, constant = (
            (Form.VALUE, 0) if scaling in ("standard", "minmax") else _number_form(seen)
        )
        yield form, float(f"{constant:.1g}") if scaling in _PRINTABLE else constant
        if limits:
            yield from _limit_forms(variable, seen)


def _number_form(seen: Floats) -> tuple[Form, float]:
    """Laboratory values with a long right tail act on risk by ratios, not differences."""
    if seen[0] >= 0 and np.mean(((seen - seen.mean()) / seen.std()) ** 3) > SKEWED:
        return Form.LOGARITHM, float(np.quantile(seen[seen > 0], 0.1))
    return Form.VALUE, 0


def _limit_forms(variable: Variable, seen: Floats) -> Iterator[tuple[Form, float]]:
    has_target = variable.target != (None, None)
    low, high = variable.target if has_target else np.quantile(seen, [0.25, 0.75])
    if low is not None and seen[0] < low:
        yield Form.BELOW, low
    if high is not None and seen[-1] > high:
        yield Form.ABOVE, high


def _scale(columns: Floats, form: Floats, scaling: Scaling, group: Ints) -> tuple[Floats, Floats]:
    """No figure is a patient's own extreme, since the model is shared."""
    marks = np.isin(form, (Form.EQUALS, Form.BLANK))
    if scaling == "minmax":
        ranges = np.array([safe_range(column, group) for column in columns.T])
        centre = np.where(marks, 0, ranges[:, 0])
        spread = np.where(marks, 1, np.ptp(ranges, axis=1))
    else:
        centre, spread = columns.mean(axis=0), columns.std(axis=0)
        spread[marks] = 1  # or a rare level would be huge
    centre[form == Form.AT_LEAST], spread[form == Form.AT_LEAST] = 0, 1
    if scaling == "steps":
        centre[form > Form.LOGARITHM] = 0  # so that whole points add up to a whole total
    if scaling in ("robust", *_PRINTABLE):
        numbers = np.flatnonzero(form <= Form.LOGARITHM)
        low, middle, high = np.quantile(columns[:, numbers], [0.25, 0.5, 0.75], axis=0)
        centre[numbers] = middle
        # The floor serves columns that are mostly one value.
        spread[numbers] = np.where(
            high > low,
            np.maximum(high - low, spread[numbers] / 2),
            [float(f"{reach:.1g}") for reach in np.ptp(columns[:, numbers], axis=0)],
        )
    return centre, np.where(spread > 1e-12, spread, 1)


# Outcomes often hang on small differences between near-equal columns, which 95% would discard.
VARIANCE_KEPT = 0.999


class Projection(Frozen):
    weight: Array  # (columns, components)
    bias: Array

    @classmethod
    def fit(cls, columns: Floats, to_unit_range: bool) -> Self:
        """Components are rescaled to 0-1, or else to unit variance."""
        from sklearn.decomposition import PCA

        weight = PCA(VARIANCE_KEPT, svd_solver="full").fit(columns).components_.T
        components = columns @ weight
        if to_unit_range:
            centre, spread = components.min(axis=0), np.ptp(components, axis=0)
        else:
            centre, spread = components.mean(axis=0), components.std(axis=0)
        return cls(weight=weight / spread, bias=-centre / spread)

    def __call__(self, columns: Floats) -> Floats:
        return columns @ self.weight.astype(columns.dtype) + self.bias.astype(columns.dtype)
