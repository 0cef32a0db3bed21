"""Each older version of a stored file, as the next. No older shape goes further than this module."""

import io
import json
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from pdrisk.clinical.lexicon import mentions, names_staff, says_only
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import FEWEST_PATIENTS, Centiles, Schema, rounded_out, without_rare_names
from pdrisk.features.encoder import Form, Projection
from pdrisk.intake.ending_kinds import says_still_on
from pdrisk.intake.variables import demographic
from pdrisk.models.fitted import AnyFittedModel
from pdrisk.models.fitted.gaussians import Gaussians
from pdrisk.models.fitted.networks import Layers, Recurrent
from pdrisk.models.fitted.trees import Trees
from pdrisk.record.outcomes import find_level
from pdrisk.record.rules import Rule
from pdrisk.support.arrays import Arrays, Floats
from pdrisk.support.time_units import DAYS_IN
from pdrisk.tables.table import NO, YES
from pdrisk.training.risk_model import RiskModel

Content = dict[str, Any]
_LONG_NUMBER = 1e5
_OLD_ROLES = ("outcome", "event", "patient", "centre", "time", "follow_up", "competing")


_SINCE_2: Content = {"tested": [], "marks": []} | dict.fromkeys(
    ("together", "uncertainty", "others_here")
)


def migrated_model(content: Content, arrays: Arrays, version: int) -> Content:
    if version < 2:
        content = _model_v1(content, arrays)
    return _SINCE_2 | (_model_v2(content) if version < 3 else content)


def migrated_job(content: Content, spec: Callable[[], Content]) -> Content:
    """`spec` reads the run's cohort spec."""
    if content["version"] < 2:
        content = _job_v1(content, spec())
    if content["kind"] == "external" and spec().get("after"):
        content = content | {"title": content["title"].replace(" elsewhere", " on a later period")}
    return {"owner": "", "borrowed": []} | content


def cohort_v2(old: Content) -> Content:
    left_out = {step["what"]["facts"].get("rule"): step["rows"] for step in old["findings"]["flow"]}
    variables = old["patients"]["variables"]
    spec = _with_endings(old, bool(old["spec"].get("followed_until")))
    # The spec now says which endings are censored.
    notes = [one for one in old["findings"]["notes"] if one["code"] != "all_censored"]
    return old | {
        "findings": old["findings"] | {"notes": notes},
        "spec": _with_people(spec, variables, left_out),
        "schedule": _schedule(old),
        "patients": old["patients"] | {"variables": _with_demographics(variables)},
    }


def _model_v2(old: Content) -> Content:
    schema = old["schema"]
    added = {
        "spec": _with_people(_with_endings(schema, schema["open_ended"]), schema["variables"], {}),
        "schedule": _schedule(schema),
        "lacks_rare_endings": schema["horizon"] is not None,
        "variables": _with_demographics(schema["variables"]),
    }
    schema = schema | added | {"rules_withheld": 0, "recalibrations": 0}
    return old | {"schema": schema, "parts": None}


def _with_endings(old: Content, open_ended: bool) -> Content:
    """Version 2 stored the event and what competes, and told the rest apart by their words."""
    spec = old["spec"]
    named = (*spec.get("event", ()), *spec.get("competing", ()))
    others = [
        one for one in old["statuses"] if spec.get("follow_up") and find_level(named, one) < 0
    ]
    staying = [one for one in others if says_still_on(one, open_ended)]
    return spec | {"still_on": staying, "censored": [one for one in others if one not in staying]}


def _with_demographics(variables: list[Content]) -> list[Content]:
    def of(variable: Content) -> str:
        in_years = (variable["derivation"] or {}).get("per") == DAYS_IN["years"]
        return "age" if in_years else demographic(variable["name"], variable["kind"])

    return [one | {"demographic": of(one)} for one in variables]


def _schedule(old: Content) -> str:
    if old["spec"].get("every"):
        return "steps"
    return "rows" if old["episodic"] else "landmark" if old["spec"].get("landmark") else "start"


def _with_people(spec: Content, variables: list[Content], left_out: dict[str, int]) -> Content:
    """Version 2 did not record who is named. `left_out` has the rows that each rule left out."""

    def personal(column: str, values: list[str]) -> bool:
        return names_staff(column, values) or mentions(
            column, "personal_name", "contact", "patient_id"
        )

    levels = {
        (one["derivation"] or {}).get("column") or one["name"]: one["levels"]
        for one in variables
        if len(one["levels"]) > 1 and set(one["levels"]) != {NO, YES}
    }
    people = [
        column
        for column, names in levels.items()
        if names_staff(column, names)
        or says_only(column, ("personal_name", "contact"), ("person",))
    ]
    if spec.get("centre") and names_staff(spec["centre"], ["anyone"]):
        people.append(spec["centre"])
    private = [
        str(rule)
        for rule in map(Rule.parsed, spec.get("only", ()))
        if rule.column == spec["patient"]
        or personal(rule.column, rule.value.split(" or "))
        or (rule.sign == "!=" and left_out.get(str(rule), FEWEST_PATIENTS) < FEWEST_PATIENTS)
    ]
    return spec | {"people": people, "private_rules": private}


def cohort_v1(data: bytes) -> tuple[Content, Arrays]:
    """From NumPy's own archive, with a JSON header."""
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        arrays = dict(file)
    old = json.loads(arrays.pop("header").tobytes())
    patients = {name: name for name in ("values", "row", "group")} | {
        "variables": [_variable(one) for one in old["variables"]],
        "label": old["label"],
        "time": "time" if "time" in arrays else None,
        "clock": _clock(old, old["dated"]),
    }
    follow_up = {name: name for name in ("duration", "event", "competing")} | {
        "horizon": old["horizon"],
        "ending": None,
        "leaving": None,
    }
    return {"source": ""} | old | {
        "row_name": _row_name(old),
        "comparators": {},
        "patients": patients,
        "outcome": "outcome",
        "follow_up": None if old["horizon"] is None else follow_up,
        "horizons": _horizons(old["horizon"]),
        "findings": _findings(old["findings"]) | {"tables": []},
    }, arrays


def _horizons(horizon: float | None) -> list[Content]:
    return [] if horizon is None else [{"span": f"{horizon:g}", "length": horizon}]


def _row_name(old: Content) -> str:
    return "episode" if old["episodic"] else "row"


def _model_v1(old: Content, arrays: Arrays) -> Content:
    """Adds to `arrays` what was a plain number."""
    schema, objective = old["cohort"], {"kind": "classes", "count": len(old["cohort"]["classes"])}
    arrays["slope"] = np.array([old["calibrator"]["slope"]], float)
    members = [
        [part | {"leaves": "shares" if part.get("votes") else "margins"} for part in member]
        for member in old["bag"]["members"]
    ]
    summaries = [
        one | {"centiles": one["bulk"], "codes": _codes(one)} for one in schema["summaries"]
    ]
    return old | {
        "schema": schema
        | {
            "variables": [_variable(one) for one in schema["variables"]],
            "summaries": summaries,
            "spec": {role: schema["spec"][role] for role in _OLD_ROLES},
            "clock": _clock(schema, None),
            "horizon": schema["spec"]["horizon"],
            "horizons": _horizons(schema["spec"]["horizon"]),
            "usual_follow_up": None,
            "anonymous": False,
            "row_name": _row_name(schema),
            "until": None,
            "unused": [],
            "open_ended": False,
            "sheet": None,
            "events": schema["rows"] // 4,  # it was not kept
        },
        "drift": None,
        "encoder": old["encoder"] | {"caps": None},
        "bag": old["bag"] | {"members": members},
        "objective": objective,
        "calibrator": old["calibrator"] | {"slope": "slope", "objective": objective},
        "references": [old["reference"]],
        "all_cut_offs": [old["cut_offs"] | {"chosen": {}}],
    }


def _job_v1(old: Content, spec: Content) -> Content:
    unit = _clock({"spec": spec, "variables": []}, None)["unit"]
    added = {
        "outcome": spec["outcome"],
        "horizon": spec["horizon"],
        "unit": unit,
        "learned_from": [],
    }
    return {"upload": ""} | old | added


def upload_v1(old: Content, key: str) -> Content:
    spec, file = old["spec"] or {"reading": old["reading"]}, old["episodes_name"]
    table = file and PurePath(file).stem
    return old | {
        "version": 1,
        "sources": [key],
        "files": {table: {"name": file, "stored_as": "episodes"}} if file else {},
        "spec": spec | {"episodes": table},
    }


def _variable(old: Content) -> Content:
    derivation = old["origin"] and old["origin"] | {"table": "", "baseline": ""}
    return old | {"derivation": derivation, "blank_is_no": False, "unnamed": []}


def _codes(summary: Content) -> list[float]:
    """Only a variable of 0 and 1 has this variance."""
    mean, sd = summary["mean"], summary["sd"]
    binary = (summary["low"], summary["high"]) == (0, 1) and math.isclose(sd**2, mean * (1 - mean))
    return [0, 1] if binary else []


def _clock(old: Content, dated: bool | None) -> Content:
    """Version 1 stored no unit, and its models not even whether times were dates."""
    names = [name for name in (old["spec"]["time"], old["spec"]["follow_up"]) if name]
    if dated is None:
        dated = any(mentions(name, "date") for name in names)
    steps = [one["origin"]["days"] for one in old["variables"] if one["origin"]]
    units = [unit for unit, days in DAYS_IN.items() if steps and days == max(steps) > 1]
    units += [unit for name in names for unit in DAYS_IN if mentions(name, unit)]
    return {"dated": dated, "unit": "days" if dated else next(iter(units), "days" if steps else "")}


def _said(text: str) -> Content:
    return {"code": "as_recorded", "facts": {"text": text}}


def _findings(old: Content) -> Content:
    def cells(name: str, code: str) -> list[Content]:
        return [
            one
            | {
                "finding": {"code": code, "facts": {"limits": [one["low"], one["high"]]}},
                "texts": [f"{value:g}" for value in one["values"]],
                "table": "",
            }
            for one in old[name]
        ]

    notes = [_said(text) for text in old["notes"]]
    if seen := old.get("seen_before"):
        notes.append({"code": "seen_before", "facts": {"rows": seen}})
    return old | {
        "reasons": {name: _said(text) for name, text in old["set_aside"].items()},
        "kept": {name: _said(text) for name, text in old["kept"].items()},
        "flow": [step | {"what": _said(step["what"])} for step in old["flow"]],
        "matches": [one | {"basis": _said(one["basis"])} for one in old["matches"]],
        "blanked": cells("blanked", "impossible"),
        "changed": [],
        "unusual": cells("unusual", "unusual"),
        "notes": notes,
    }


def anonymous(model: RiskModel, trained_on: Cohort | None) -> RiskModel:
    """A version 1 model without the rare categories and exact extremes that it holds."""
    if model.schema.anonymous:
        return model
    schema = Schema.of(trained_on) if trained_on else _blurred(model.schema)
    encoder = model.encoder
    numbers = ~np.isin(encoder.form, (Form.EQUALS, Form.BLANK))
    if encoder.scaling == "minmax":
        highest = encoder.centre + encoder.spread
        limits = np.array(list(map(rounded_out, encoder.centre, highest)))
        numbers &= (encoder.centre != 0) | (encoder.spread != 1)
        centre = np.where(numbers, limits[:, 0], encoder.centre)
        spread = np.where(numbers, np.ptp(limits, axis=1), encoder.spread)
        model = _rescaled(
            model, spread / encoder.spread, (centre - encoder.centre) / encoder.spread
        )
    else:
        # A column that is mostly one value was divided by its range.
        ranges = np.array([one.high - one.low for one in model.schema.summaries])[encoder.owner]
        by_range = numbers & np.isclose(encoder.spread, ranges)
        centre = encoder.centre
        spread = np.where(by_range, _digits(encoder.spread, 2), encoder.spread)
    # The median of a long number, which may be an identifier, is one patient's.
    medians = {"fill": encoder.fill, "centre": centre, "constant": encoder.constant}
    for name, one in medians.items():
        medians[name] = np.where(np.abs(one) >= _LONG_NUMBER, _digits(one, 4), one)
    return replace(model, schema=schema, encoder=encoder.but(spread=spread, **medians))


def _digits(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values])


def _blurred(schema: Schema) -> Schema:
    """From its own counts, which are of rows: with episodes, a patient may have several."""
    fewest = FEWEST_PATIENTS * (5 if schema.schedule.repeats else 1)
    variables, summaries = [], []
    for variable, summary in zip(schema.variables, schema.summaries, strict=True):
        shares = np.array(summary.shares or [0] * len(variable.levels))
        rows = shares * schema.rows * (1 - summary.missing)
        variables.append(without_rare_names(variable, (rows.round() >= fewest).tolist()))
        if np.isfinite(summary.low) and not summary.codes:
            low, high = rounded_out(summary.low, summary.high)
            summary = summary.but(
                low=low,
                high=high,
                centiles=summary.centiles and Centiles.of(**dict(summary.centiles)),
            )
        summaries.append(summary)
    named = (*schema.spec.event, *schema.spec.competing)
    few = not schema.spec.event or len(schema.statuses) == 2
    statuses = [status for status in schema.statuses if few or status in named]
    return schema.but(variables=variables, summaries=summaries, statuses=statuses, anonymous=True)


def _rescaled(model: RiskModel, stretch: Floats, shift: Floats) -> RiskModel:
    """The same function of new inputs x, where the old ones were `stretch * x + shift`."""
    rows = model.reference.rows.copy()
    rows[:, : len(shift)] = (rows[:, : len(shift)] - shift) / stretch

    def affine(weight: Floats, bias: Floats) -> tuple[Floats, Floats]:
        scaled = weight.copy()
        scaled[: len(shift)] *= stretch[:, None].astype(weight.dtype)
        return scaled, (bias + shift @ weight[: len(shift)]).astype(bias.dtype)

    def part(old: AnyFittedModel) -> AnyFittedModel:
        match old:
            case Layers():
                first, bias = affine(old.weights[0], old.biases[0])
                biases, skip = [bias, *old.biases[1:]], None
                if old.skip is not None:
                    skip, biases[-1] = affine(old.skip, biases[-1])
                return old.but(weights=(first, *old.weights[1:]), biases=biases, skip=skip)
            case Recurrent():
                weight, bias = affine(old.weight, old.bias)
                return old.but(weight=weight, bias=bias)
            case Trees():  # a value on the cut goes left in a forest, and right in XGBoost
                cuts = (old.threshold - shift[old.column]) / stretch[old.column] + (
                    1e-6 if old.leaves == "shares" else -1e-6
                )
                return old.but(threshold=cuts.astype(np.float32))
            case Gaussians():
                linear = stretch[:, None] * (old.linear + 2 * shift[:, None] * old.quadratic)
                constant = old.constant + shift**2 @ old.quadratic + shift @ old.linear
                return old.but(
                    quadratic=old.quadratic * stretch[:, None] ** 2,
                    linear=linear,
                    constant=constant,
                )
        raise TypeError("a model made of patients' rows is never exported")

    if (projection := model.bag.projection) is not None:
        weight, bias = affine(projection.weight, projection.bias)
        bag = model.bag.but(projection=Projection(weight=weight, bias=bias))
    else:
        bag = model.bag.but(members=[[part(one) for one in member] for member in model.bag.members])
    return replace(model, bag=bag, references=(model.reference.but(rows=rows),))
