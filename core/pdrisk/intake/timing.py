"""The unit of a file's times, the date of its export, and its horizons."""

from dataclasses import replace
from datetime import date
from itertools import permutations

import numpy as np

from pdrisk.cohort.assemble import Study
from pdrisk.cohort.schema import Schema
from pdrisk.findings import Finding, OpenQuestions, ask, finding
from pdrisk.intake.calendar.months import bulk_end
from pdrisk.intake.checks.unnamed_follow_up import likely_horizons, unit_named
from pdrisk.record.clock import SAME_HORIZON, Horizon
from pdrisk.record.facts import moments_of
from pdrisk.record.join import Joined
from pdrisk.record.spec import CohortSpec
from pdrisk.record.spells import clock_values
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.time_units import DAYS_IN, as_date, day_number, parse_span
from pdrisk.tables.lookup import find_names
from pdrisk.tables.table import Table

_LONGEST_MONTHS, _LONGEST_YEARS = 360, 25  # that a cohort is followed for


def ask_time_unit(about: Finding, likely: str) -> OpenQuestions:
    return ask(about, *({"time_unit": unit} for unit in dict.fromkeys([likely, *DAYS_IN])))


def export_date(joined: Joined) -> date:
    """As given, or else the date on which the bulk of the tables' dates ends."""
    spec, table = joined.spec, joined.table
    if spec.followed_until:
        return spec.followed_until
    own = find_names([name for name in (spec.time, spec.follow_up) if name], table.columns).values()
    dates = [table.columns[name].values for name in own if table.columns[name].kind == "date"]
    end = table.columns.get(spec.follow_up or "")
    if dates and end and end.kind == "number" and (unit := spec.time_unit or unit_named(end)):
        dates.append(np.floor(dates[0] + end.values * DAYS_IN[unit]))
    sources = [*dates, *(one.time for one in joined.dated)]
    # A few dates in the future are slips. Where most are, they were shifted for privacy.
    now = day_number(date.today())
    if sum((one <= now).sum() for one in sources) > sum((one > now).sum() for one in sources):
        sources = [one[one <= now] for one in sources]
    # Each apart, so that one table that stops early does not make strays of the others' dates.
    last = max(map(bulk_end, sources), default=-np.inf)
    return as_date(last) if np.isfinite(last) else date.today()


def settle_time_unit(
    table: Table, spec: CohortSpec, patient: Ints, repeats: bool, schema: Schema | None
) -> CohortSpec:
    """A clock of numbers has the unit that it names, or the model's. None may be needed."""
    columns = [table.columns[name] for name in (spec.follow_up, spec.time) if name]
    numbered = [column for column in columns if column.kind != "date"]
    scheduled, dated = (
        bool(spec.landmark or spec.every or spec.dated_tables),
        len(numbered) < len(columns),
    )
    named = next(filter(None, map(unit_named, numbered)), None)
    if unit := spec.time_unit or named or (schema and schema.clock.unit):
        return spec.but(time_unit=unit) if numbered or not dated else spec
    if not numbered:
        return spec.but(time_unit="days") if scheduled and not dated else spec
    longest = max(np.nanmax(np.abs(clock_values(column)), initial=0) for column in numbered)
    if repeats and not dated and longest > _LONGEST_MONTHS:
        return spec.but(time_unit="days")
    needed = scheduled or dated or any(isinstance(span, str) for span in spec.horizon)
    if needed or (repeats and not schema and not _counts_visits(numbered[-1].values, patient)):
        likely = (
            "days"
            if longest > _LONGEST_MONTHS
            else "months"
            if longest > _LONGEST_YEARS
            else "years"
        )
        raise ask_time_unit(
            finding("ask_time_unit", column=numbered[0].name, longest=float(longest)), likely
        )
    return spec


def _counts_visits(time: Floats, patient: Ints) -> bool:
    """1, 2, 3 for each patient gives an order, and no length of time."""
    gaps = np.diff(np.unique(moments_of(patient, time)[~np.isnan(time)]))
    return bool(np.nanmin(time) <= 1 and (gaps.imag[gaps.real == 0] == 1).mean() > 0.8)


def settled_horizons(study: Study) -> Study:
    spec, spells, duration = study.spec, study.record.spells, study.duration[study.rows]
    longest = float(np.max(duration, initial=0))
    beyond = [span for span in spec.horizon if spells.length_of(span) > longest]
    if spec.horizon and not beyond:
        horizons = dict[float, Horizon]()
        for span in spec.horizon:
            length, typed = spells.length_of(span), span if isinstance(span, str) else f"{span:g}"
            horizons.setdefault(length, Horizon(span=typed, length=length))
        return replace(study, horizons=tuple(horizons.values()))
    about = finding(
        "ask_horizon",
        column=spec.follow_up,
        longest=longest,
        unit=spells.clock.unit,
        given=next(iter(beyond), None),
    )
    reached = [span for span in spec.horizon if span not in beyond]
    choices = filter(None, [reached, *likely_horizons(duration, spells.clock.unit)])
    raise ask(about, *({"horizon": one} for one in choices))


_OTHER_UNIT = 3.5  # times longer or shorter than the model's follow-up


def with_model_horizon(study: Study, schema: Schema, unit_given: bool) -> CohortSpec:
    """The model's horizon on this file's clock, unless the user means to test another."""
    spec, spells, unit = study.spec, study.record.spells, schema.clock.unit
    if schema.horizon is None:
        return spec
    # A span that names its unit keeps its spelling.
    own = [
        one.span
        if parse_span(one.span)[1]
        else f"{one.length:.10g}{unit[0]}"
        if unit
        else one.length
        for one in schema.horizons
    ]
    in_model_units = study.duration * (spells.clock.days / schema.clock.days if unit else 1)
    longer = float(np.nanmedian(in_model_units) / (schema.usual_follow_up or schema.horizon))
    numbered = study.record.table.columns[str(spec.follow_up)].kind != "date"
    if (
        numbered
        and longer > 0
        and abs(np.log(longer)) > np.log(_OTHER_UNIT)
        and not spec.other_horizon
    ):
        about = finding(
            "ask_follow_up_unit",
            column=spec.follow_up,
            longer=longer,
            horizon=schema.horizon,
            unit=unit,
        )
        if not unit:
            factor = min(
                (a / b for a, b in permutations(DAYS_IN.values(), 2)),
                key=lambda f: abs(np.log(f / longer)),
            )
            horizons = float(f"{schema.horizon * factor:.4g}"), schema.horizon
            raise ask(about, *({"horizon": one, "other_horizon": True} for one in horizons))
        likely = min(
            DAYS_IN, key=lambda name: abs(np.log(longer * DAYS_IN[name] / DAYS_IN[spells.unit]))
        )
        if not unit_given and likely != spells.unit:
            raise ask_time_unit(about, likely)
    if not spec.horizon:
        longest = np.nanmax(study.duration)
        return spec.but(
            horizon=[own[0], *(span for span in own[1:] if spells.length_of(span) <= longest)]
        )
    lengths = np.array([spells.length_of(span) for span in own])
    others = [
        span
        for span in spec.horizon
        if np.abs(spells.length_of(span) / lengths - 1).min() > SAME_HORIZON
    ]
    if others and not spec.other_horizon:
        about = finding(
            "ask_other_horizon",
            horizon=schema.horizon,
            unit=unit,
            given=spells.length_of(others[0]),
            given_unit=spells.clock.unit,
        )
        raise ask(about, {"horizon": own}, {"other_horizon": True})
    return spec
