"""Ratios and formulas as tables and sentences. All of it is plain text."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from pdrisk.explain.formula import Formula, Predictor, Term
from pdrisk.explain.ratios import Problem, Ratios
from pdrisk.support.phrases import counted, some
from pdrisk.support.time_units import length_of_time
from pdrisk.tables.names import split_unit
from pdrisk.wording.risks import in_quotes, outcome_name

PROPORTIONAL = "No variable clearly breaks the assumption of proportional hazards."
PROBLEMS: dict[Problem, str] = {
    "separates": "One of its values has only one outcome, so it has no finite ratio",
    "aliased": "The other variables already give it, so it has no adjusted ratio",
    "unstable": "The data cannot bear an estimate: the outcomes are all but separated",
    "not_proportional": "Its effect changes with time, so its ratio is an average",
}


def ratio_title(ratios: Ratios) -> str:
    return "Hazard ratio" if ratios.of_hazards else "Odds ratio"


def adjustment(ratios: Ratios) -> str:
    if (few := ratios.adjusted_for) is None:
        return "adjusted for the others"
    return f"adjusted for {in_quotes(few)}" if few else "left unadjusted"


def ratio_labels(ratios: Ratios) -> list[str]:
    """Such as "Albumin, per 5 g/L" and "Sex: male against female"."""
    labels = []
    for row in ratios.table.itertuples():
        name, unit = split_unit(row.variable)
        unit = row.unit.strip("()") or unit
        if not row.level:
            labels.append(f"{name}, per {row.per:g} {unit}".rstrip())
        elif (row.level, row.reference) == ("yes", "no"):
            labels.append(row.variable)
        else:
            labels.append(f"{row.variable}: {row.level} against {row.reference}")
    return labels


def p_text(p: float) -> str:
    return "–" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def ratios_table(ratios: Ratios) -> pd.DataFrame:
    def figures(prefix: str) -> list[str]:
        each = ratios.estimates(prefix)
        return ["–" if np.isnan(one.value) else one.text() for one in each]

    return pd.DataFrame(
        {
            "Variable": ratio_labels(ratios),
            "Alone (95% CI)": figures("alone_"),
            "p, alone": list(map(p_text, ratios.table["alone_p"])),
            "Adjusted (95% CI)": figures(""),
            "p, adjusted": list(map(p_text, ratios.table["p"])),
        }
    )


def ratio_notes(ratios: Ratios) -> list[str]:
    whom = "with the event" if ratios.of_hazards else "in the rarer outcome"
    size = f"{counted(ratios.events, 'patient')} {whom} for {counted(len(ratios.table), 'term')}"
    notes = []
    if ratios.adjusted_for is not None:
        notes.append(
            f"There are too few events to adjust for everything: {size}. Each ratio is {adjustment(ratios)}."
        )
    elif ratios.few_events:
        notes.append(
            f"There are few events for so many variables: {size}. The adjusted ratios are likely to be too extreme."
        )
    labels = np.array(ratio_labels(ratios), object)
    for problem, words in PROBLEMS.items():
        if len(names := labels[ratios.table["problem"] == problem]):
            notes.append(f"{words}: {some([f'“{name}”' for name in names], len(names), 6)}.")
    if ratios.proportional:
        notes.append(PROPORTIONAL)
    return notes


def ratios_csv(ratios: Ratios) -> pd.DataFrame:
    few = ratios.adjusted_for
    return ratios.table.assign(
        note=ratios.table["problem"].map(PROBLEMS),
        adjusted_for="all the others" if few is None else "; ".join(few),
    ).drop(columns="problem")


def term_text(predictor: Predictor, term: Term) -> str:
    """With x for the variable's value."""
    constant = f"{term.constant:z.10g}"
    return {
        "value": "x",
        "log": f"ln(x + {constant})",
        "is": f"1 if x is {_shown(predictor, term.constant)}, else 0",
        "missing": "1 if x was missing, else 0",
        "below": f"how far x is below {constant}, or 0",
        "above": f"how far x is above {constant}, or 0",
        "at least": f"1 if x is at least {constant}, else 0",
    }[term.transform]


def _shown(predictor: Predictor, value: float) -> str:
    return predictor.variable.levels[int(value)] if predictor.variable.levels else f"{value:z.10g}"


def terms_table(formula: Formula) -> pd.DataFrame:
    titles = ["Coefficient"] if len(formula.intercepts) == 1 else ["For the event", "For competing"]
    lines = [["(Constant)", "1", *(f"{one:.6g}" for one in formula.intercepts), "", ""]]
    for predictor in formula.predictors:
        name, fill = predictor.variable.title, _shown(predictor, predictor.fill)
        caps = " to ".join(f"{one:z.10g}" for one in predictor.caps) if predictor.capped else ""
        for term in predictor.terms:
            coefficients = [f"{one:.6g}" for one in term.coefficients]
            lines.append([name, term_text(predictor, term), *coefficients, fill, caps])
            name = fill = caps = ""  # only a variable's first row shows these
    columns = ["Variable (x)", "Term", *titles, "If missing", "Kept within"]
    return pd.DataFrame(lines, columns=columns)


def baseline_table(formula: Formula) -> pd.DataFrame | None:
    if (hazards := formula.hazards) is None:
        return None
    unit = formula.model.schema.clock.unit or "time"
    rates = {
        title: [f"{one:.6g}" for one in np.exp(logs)]
        for title, logs in zip(("Event's rate", "Competing rate"), hazards.baseline, strict=False)
    }
    return pd.DataFrame(
        {
            f"From ({unit})": [f"{one:.10g}" for one in hazards.edges[:-1]],
            "To": [f"{one:.10g}" for one in hazards.edges[1:]],
            **rates,
        }
    )


def points_table(formula: Formula) -> pd.DataFrame:
    lines = [
        ("" if place else one.variable.title, band, f"{points:.0f}")
        for one in formula.predictors
        for place, (band, points) in enumerate(one.bands())
    ]
    return pd.DataFrame(lines, columns=["Variable", "Value", "Points"])


def totals_table(formula: Formula) -> pd.DataFrame:
    """Totals that round to the same whole per cent share a row."""
    risks = pd.DataFrame({"risk": formula.risk_by_total()}).reset_index(names="total")
    shown = risks["risk"].map(
        lambda risk: "Under 1%" if risk < 0.005 else "Over 99%" if risk >= 0.995 else f"{risk:.0%}"
    )
    ends = risks.groupby(shown, sort=False)["total"].agg(["min", "max"])
    return pd.DataFrame(
        {
            "Total": [
                f"{low}" if low == high else f"{low} to {high}" for low, high in ends.to_numpy()
            ],
            "Risk": ends.index,
        }
    )


def formula_tables(formula: Formula) -> dict[str, pd.DataFrame]:
    """Under their captions."""
    if formula.kind == "points":
        return {
            "The points for each variable.": points_table(formula),
            "The risk for each total.": totals_table(formula),
        }
    rates = baseline_table(formula)
    return {"The terms of the formula.": terms_table(formula)} | (
        {} if rates is None else {"The baseline rates, for each unit of time.": rates}
    )


def using_the_model(exportable: bool) -> str:
    sharing = (
        "The model can be exported as a file that holds no patient's row."
        if exportable
        else "This kind of model is made of patients' rows, so it stays with its run and cannot be exported."
    )
    return (
        f"{sharing} A file of new patients is refused if it lacks a predictor, or if a column seems "
        "to be in other units. Unseen categories and values out of range are marked on their row."
    )


def nomogram_key(formula: Formula) -> str:
    key = (
        "Nomogram. Read each variable's points from the top scale, add them up, and read the "
        "risk beneath the total."
    )
    if len(formula.intercepts) == 1:
        return key
    return (
        f"{key} The risk is that of a patient with a typical chance of the competing event, so use "
        "the formula for an exact one."
    )


def how_to_work_it(formula: Formula) -> list[str]:
    schema, hazards = formula.model.schema, formula.hazards
    steps = [
        "Give a missing value its fill-in, and bring a value beyond its caps back to them. "
        "Multiply each term by its coefficient and add them up, with the constant. Call that "
        "sum S."
    ]
    if formula.kind == "points":
        start = formula.intercepts[0] + formula.scale * formula.least()
        steps = [
            f"Add up the points, and read the risk from the total. Exactly, S = {start:.6g} + "
            f"{formula.scale:.6g} × total."
        ]
    if any(one.stand_in for one in formula.predictors):
        steps.insert(0, "If a test has only one result, that is its 12-month average too.")
    if hazards is None:
        steps.append(f"The risk of “{outcome_name(schema, 1)}” is r = 1 / (1 + exp(−S)).")
    elif hazards.causes == 1:
        each = "; ".join(
            f"{formula.cumulative_hazard(one.length):.6g} within "
            + length_of_time(one.length, schema.clock.unit)
            for one in schema.horizons
        )
        steps.append(
            "The risk is r = 1 − exp(−H × exp(S)), where H is the baseline rate summed over "
            f"time: {each}. An S above 7 counts as 7."
        )
    else:
        steps.append(
            "Work out S for the event and S′ for the competing event; above 7, each counts as 7. "
            "Start with r = 0 and free = 1. For each "
            "interval up to the horizon, let a = its length × the event's rate × exp(S), and b "
            "likewise with the competing rate and S′. "
            "Add free × a / (a + b) × (1 − exp(−a − b)) to r, and then multiply free by exp(−a − b)."
        )
    return [*steps, "So that no risk is certain, the model reports 0.0001 + 0.9998 × r."]


def formula_csv(formula: Formula) -> pd.DataFrame:
    """Every figure in full, and last the steps in words."""
    causes = ("coefficient", "competing_coefficient")

    def by_cause(figures: Iterable[float]) -> dict[str, object]:
        return dict(zip(causes, figures, strict=False))

    lines = [{"part": "constant", **by_cause(formula.intercepts)}]
    for one in formula.predictors:
        about: dict[str, object] = {"variable": one.variable.name, "unit": one.variable.unit}
        about["if_missing"] = _shown(one, one.fill)
        if one.capped:
            about["lowest"], about["highest"] = one.caps
        for term in one.terms:
            line = {"part": "term", "term": term_text(one, term), "transform": term.transform}
            constant = "" if term.transform in ("value", "missing") else _shown(one, term.constant)
            coefficients = by_cause(formula.scale * np.array(term.coefficients))
            lines.append(about | line | {"constant": constant} | coefficients)
    if (hazards := formula.hazards) is not None:
        about = {"part": "baseline rate", "unit": formula.model.schema.clock.unit}
        for (low, high), logs in zip(pairwise(hazards.edges), hazards.baseline.T, strict=True):
            lines.append(about | {"lowest": low, "highest": high} | by_cause(np.exp(logs)))
    if formula.kind == "points":
        lines += [
            {"part": "points", "variable": one.variable.name, "term": band, "points": round(points)}
            for one in formula.predictors
            for band, points in one.bands()
        ]
        lines += [
            {"part": "total", "points": total, "risk": risk}
            for total, risk in enumerate(formula.risk_by_total())
        ]
    lines += [{"part": "how", "term": step} for step in how_to_work_it(formula)]
    names = ("part", "variable", "unit", "term", "transform", "constant")
    order = (*names, *causes, "if_missing", "lowest", "highest", "points", "risk")
    table = pd.DataFrame(lines).astype({"points": "Int64"} if formula.kind == "points" else {})
    return table[[name for name in order if name in table]]
