"""A regression or a points score as terms in the file's own units. It is the model, not a copy of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self, get_args

import numpy as np

from pdrisk.cohort.patients import Variable, latest_result_of
from pdrisk.errors import InputError
from pdrisk.features.encoder import Form
from pdrisk.models.fitted.networks import Layers
from pdrisk.models.objectives import Hazards
from pdrisk.support.arrays import Floats
from pdrisk.training.risk_model import RiskModel

Transform = Literal["value", "log", "is", "missing", "below", "above", "at least"]
_TRANSFORMS: tuple[Transform, ...] = get_args(Transform)  # in the order of `Form`


@dataclass(frozen=True)
class Term:
    transform: Transform
    constant: float  # that is added before the logarithm, or compared with; a category's position
    coefficients: tuple[float, ...]  # for the event and then, if there is one, the competing event
    column: int  # the encoder's

    def of(self, values: Floats, missing: Floats | float = 0) -> Floats:
        """From values that have been filled in and capped."""
        form = Form(_TRANSFORMS.index(self.transform))
        return 1.0 * form.of(values, self.constant, missing + 0 * values)


@dataclass(frozen=True)
class Predictor:
    variable: Variable
    fill: float  # stands for a missing value
    caps: tuple[float, float]
    seen: tuple[float, float]  # about the range of the training patients
    terms: tuple[Term, ...]
    codes: tuple[float, ...]  # its values, if they are a few whole numbers
    stand_in: Variable | None = None  # for a missing average, its latest result

    @property
    def capped(self) -> bool:
        return bool(np.isfinite(self.caps[0]))

    @property
    def named_levels(self) -> list[tuple[int, str]]:
        """The position and name of each level that may be named in a shared file."""
        levels = enumerate(self.variable.levels)
        return [(place, level) for place, level in levels if place not in self.variable.unnamed]

    def effect(self, values: Floats) -> Floats:
        """Its part in the event's sum."""
        used = np.where(np.isnan(values), self.fill, values).clip(*self.caps)
        return np.sum(
            [term.coefficients[0] * term.of(used, 1.0 * np.isnan(values)) for term in self.terms],
            axis=0,
        )

    def bands(self) -> list[tuple[str, float]]:
        """In a points score: what a patient may have, with the points for it. The least is 0."""
        # Each band's name, with a value that lies in it.
        bands = [(level, float(place)) for place, level in self.named_levels]
        if self.variable.kind == "number":
            cuts = [term.constant for term in self.terms if term.transform == "at least"]
            for low, high in pairwise([None, *cuts, None]):
                bands.append((self._between(low, high), (high or 0) - 1e-9 if low is None else low))
        if self.variable.unnamed:
            bands.append(("Another value", self.variable.unnamed[0]))
        names, values = zip(*bands, ("Not known", np.nan), strict=True)
        points = self.effect(np.array(values))
        return list(zip(names, (points - points.min()).tolist(), strict=True))

    def _between(self, low: float | None, high: float | None) -> str:
        inside = [
            f"{code:g}"
            for code in self.codes
            if (low is None or code >= low) and (high is None or code < high)
        ]
        if inside:
            return ", ".join(inside)
        if low is None:
            return "Any" if high is None else f"Under {high:g}"
        return f"{low:g} or more" if high is None else f"{low:g} to under {high:g}"


@dataclass(frozen=True)
class Formula:
    """Each cause's sum is `intercept + scale * (the terms)`. Only a points score has a scale."""

    predictors: tuple[Predictor, ...]
    intercepts: tuple[float, ...]
    scale: float
    model: RiskModel

    @classmethod
    def of(cls, model: RiskModel) -> Self:
        if reason := why_no_formula(model):
            raise InputError(reason)
        encoder, calibrator = model.encoder, model.calibrator
        parts = [
            (share / len(model.bag.members), part)
            for member in model.bag.members
            for share, part in zip(model.bag.weights, member, strict=True)
            if isinstance(part, Layers)
        ]
        weight, bias = (
            np.sum([share * getattr(part, name)[0].astype(float) for share, part in parts], axis=0)
            for name in ("weights", "biases")
        )
        if (projection := model.bag.projection) is not None:
            weight, bias = projection.weight @ weight, projection.bias @ weight + bias
        slope, scale = np.broadcast_to(calibrator.slope, bias.shape), 1.0
        if model.recipe.model == "points":
            only = parts[0][1]
            scale = float(slope[0] * only.weights[1][0, 0])
            bias = scale * bias + slope * only.biases[1]
        else:
            weight, bias = weight * slope, bias * slope
        causes = calibrator.objective.causes if isinstance(calibrator.objective, Hazards) else 1
        weight = (weight / encoder.spread[:, None])[:, :causes] + 0.0  # so that none is -0
        intercepts = (bias + calibrator.intercept)[:causes] - scale * encoder.centre @ weight
        predictors = tuple(_predictors(model, weight))
        return cls(predictors, tuple(intercepts.tolist()), scale, model)

    @property
    def kind(self) -> Literal["logistic", "cox", "points"]:
        if self.model.recipe.model == "points":
            return "points"
        return "cox" if self.model.end else "logistic"

    @property
    def hazards(self) -> Hazards | None:
        """Its `edges` and the logs of its `baseline` rates."""
        objective = self.model.calibrator.objective
        return objective if isinstance(objective, Hazards) else None

    def cumulative_hazard(self, horizon: float) -> float:
        """The event's baseline rate, summed up to the horizon."""
        hazards = self.hazards
        assert hazards is not None
        return float(np.exp(hazards.baseline[0]) @ np.diff(hazards.edges.clip(0, horizon)))

    def risk(self, sums: Floats, horizon: float | None) -> Floats:
        """From (..., causes) of the terms added up."""
        margins = np.array(self.intercepts) + self.scale * sums
        if self.hazards:
            margins = np.concatenate([margins, 0 * margins], axis=-1)
        return self.model.calibrator.risks(margins, horizon)[..., 1]

    def least(self) -> float:
        """In a points score, the sum of the terms at a total of 0."""
        return sum(
            float(one.effect(np.array([np.nan]))[0]) - one.bands()[-1][1] for one in self.predictors
        )

    def risk_by_total(self) -> Floats:
        """In a points score, for a total of 0, 1, 2 and so on."""
        most = sum(max(points for _, points in one.bands()) for one in self.predictors)
        return self.risk(
            self.least() + np.arange(round(most) + 1)[:, None], self.model.schema.horizon
        )


def _predictors(model: RiskModel, weight: Floats) -> Iterator[Predictor]:
    """The variables that count, from the weights (encoded columns, causes) in the file's units."""
    encoder, schema = model.encoder, model.schema.shared()
    counts = weight.any(axis=1) & np.isfinite(encoder.constant)
    for place, variable in enumerate(schema.variables):
        terms = []
        for k in np.flatnonzero(counts & (encoder.owner == place)):
            transform = _TRANSFORMS[Form(encoder.form[k])]
            terms.append(
                Term(transform, float(encoder.constant[k]), tuple(weight[k].tolist()), int(k))
            )
        if not terms:
            continue
        low, high = (-np.inf, np.inf) if encoder.caps is None else encoder.caps[:, place].tolist()
        summary, latest = schema.summaries[place], latest_result_of(variable, schema.variables)
        yield Predictor(
            variable,
            fill=float(encoder.fill[place]),
            caps=(low, high),
            seen=(summary.low, summary.high),
            terms=tuple(terms),
            codes=summary.codes,
            stand_in=None if latest is None else schema.variables[latest],
        )


def why_no_formula(model: RiskModel) -> str:
    """Empty if it has one."""
    if model.together:
        return "A model that is made of several units' models has no formula to print."
    if not model.recipe.family.printable:
        return (
            f"{model.recipe.family.title} has no formula to print. Train logistic, cox or points."
        )
    if len(model.schema.classes) > 2:
        return "A formula is for one event, and this outcome has several classes. Name the event, and train again."
    if model.encoder.scaling == "robust":
        return (
            "This regression bends extreme values in a way that cannot be printed. Train it "
            "again with its usual scaling."
        )
    return ""
