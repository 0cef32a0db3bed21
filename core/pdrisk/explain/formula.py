"""A regression or a points score as terms in the file's own units. It is the model, not a copy of it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from pdrisk.cohort.patients import Variable, latest_result_of
from pdrisk.errors import InputError
from pdrisk.features.encoder import Form
from pdrisk.models.fitted.networks import Layers
from pdrisk.models.objectives import Hazards
from pdrisk.support.arrays import Floats
from pdrisk.training.risk_model import RiskModel

Transform = Literal["value", "log", "is", "missing", "below", "above", "at least"]
_TRANSFORMS: tuple[Transform, ...] = (
    "value",
    "log",
    "is",
    "missing",
    "below",
    "above",
    "at least",
)  # by `Form`


@dataclass(frozen=True)
class Term:
    transform: Transform
    constant: float  # that is added before the logarithm, or compared with; a category's position
    coefficients: tuple[float, ...]  # for the event and then, if there is one, the competing event

    def of(self, values: Floats, missing: Floats | float = 0) -> Floats:
        """From values that have been filled in and capped."""
        match self.transform:
            case "log":
                return np.log(values + self.constant)
            case "is":
                return 1.0 * (values == self.constant)
            case "at least":
                return 1.0 * (values >= self.constant)
            case "missing":
                return missing + 0 * values
            case "below" | "above":
                return np.maximum(
                    (values - self.constant) * (1 if self.transform == "above" else -1), 0
                )
        return values


@dataclass(frozen=True)
class Predictor:
    variable: Variable
    fill: float  # stands for a missing value
    caps: tuple[float, float]
    seen: tuple[float, float]  # about the range of the training patients
    terms: tuple[Term, ...]
    codes: tuple[float, ...]  # its values, if they are a few whole numbers
    stand_in: Variable | None = None  # for a missing average, its latest result

    def effect(self, values: Floats) -> Floats:
        """Its part in the event's sum."""
        used = np.where(np.isnan(values), self.fill, values).clip(*self.caps)
        return np.sum(
            [term.coefficients[0] * term.of(used, 1.0 * np.isnan(values)) for term in self.terms],
            axis=0,
        )

    def bands(self) -> list[tuple[str, float]]:
        """In a points score: what a patient may have, with the points for it. The least is 0."""
        variable, cuts = (
            self.variable,
            [term.constant for term in self.terms if term.transform == "at least"],
        )
        named = [
            (level, float(place))
            for place, level in enumerate(variable.levels)
            if place not in variable.unnamed
        ]
        if variable.kind == "number":
            ends = pairwise([None, *cuts, None])
            named = [
                (self._between(low, high), (high or 0) - 1e-9 if low is None else low)
                for low, high in ends
            ]
        named += [("Another value", float(variable.unnamed[0]))] if variable.unnamed else []
        points = self.effect(np.array([*(value for _, value in named), np.nan]))
        return list(
            zip(
                [*(name for name, _ in named), "Not known"],
                (points - points.min()).tolist(),
                strict=True,
            )
        )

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

    kind: Literal["logistic", "cox", "points"]
    predictors: tuple[Predictor, ...]
    intercepts: tuple[float, ...]
    scale: float
    model: RiskModel

    @classmethod
    def of(cls, model: RiskModel) -> Self:
        if reason := why_no_formula(model):
            raise InputError(reason)
        encoder, calibrator, schema = model.encoder, model.calibrator, model.schema.shared()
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
        weight = (weight / encoder.spread[:, None])[:, :causes]
        intercepts = (bias + calibrator.intercept)[:causes] - scale * encoder.centre @ weight
        predictors = []
        for place, (variable, summary) in enumerate(
            zip(schema.variables, schema.summaries, strict=True)
        ):
            columns = np.flatnonzero(
                (encoder.owner == place) & weight.any(axis=1) & np.isfinite(encoder.constant)
            )
            if terms := [
                Term(
                    _TRANSFORMS[Form(encoder.form[k])],
                    float(encoder.constant[k]),
                    tuple(weight[k].tolist()),
                )
                for k in columns
            ]:
                low, high = (
                    (-np.inf, np.inf) if encoder.caps is None else encoder.caps[:, place].tolist()
                )
                latest = latest_result_of(variable, schema.variables)
                predictors.append(
                    Predictor(
                        variable,
                        float(encoder.fill[place]),
                        (low, high),
                        (summary.low, summary.high),
                        tuple(terms),
                        summary.codes,
                        None if latest is None else schema.variables[latest],
                    )
                )
        kind: Literal["logistic", "cox", "points"] = (
            "points" if model.recipe.model == "points" else "cox" if model.end else "logistic"
        )
        return cls(kind, tuple(predictors), tuple(intercepts.tolist()), scale, model)

    @property
    def hazards(self) -> Hazards | None:
        """Its `edges` and the logs of its `baseline` rates."""
        objective = self.model.calibrator.objective
        return objective if isinstance(objective, Hazards) else None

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


def why_no_formula(model: RiskModel) -> str:
    """Empty if it has one."""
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
