"""A meeting's list in words: its rows, what has changed since the last, and what bears on it all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.clinic.agenda import Agenda
from pdrisk.clinic.meetings import Meeting, Review
from pdrisk.clinic.worklist import INTERVAL
from pdrisk.clinical.alert_rules import AlertRule, Fall, Limit, Overdue, Recent, alert_rules
from pdrisk.clinical.dictionary import dictionary
from pdrisk.intake.unit import Unit
from pdrisk.record.register import places_among
from pdrisk.support.phrases import joined, percent, some
from pdrisk.wording.assessment import later_results_unread
from pdrisk.wording.clinic import (
    RISK_OF,
    SPANS,
    clinic_table,
    interval_cells,
    list_notes,
    part_titles,
    rounded_parts,
)
from pdrisk.wording.findings import file_notes, own_notes
from pdrisk.wording.risks import span_text
from pdrisk.wording.verdict import cautions, weakness

REVIEWED = "Reviewed"
HOW_TO_READ = "An alert prompts a look, and advises nothing."
_OF_A_MODEL = ("risk", "previous_risk", "change", "flagged", "newly_flagged", "band")


def short_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def against(agenda: Agenda) -> str:
    """To follow "since"."""
    if agenda.last:
        return f"the meeting of {short_day(agenda.last.day)}"
    return f"{span_text(agenda.since)} ago"


def departures_text(rows: pd.DataFrame, most: int = 0) -> str:
    each = [
        f"{patient} ({ending}{f', {short_day(day)}' if day else ''})"
        for patient, ending, day in rows.to_numpy()
    ]
    return some(each, len(each), most or len(each))


def changes(agenda: Agenda, most: int = 0) -> dict[str, str]:
    """Who is new, worse, joined, left or away, by name."""
    table, found = agenda.table, {}
    marks = {
        "Newly flagged": table["newly_flagged"],
        "Worse": table["worse"],
        "New alerts": table["new_alerts"].map(bool).astype(bool),
        "Joined": table["joined"],
    }
    for title, marked in marks.items():
        names = table["patient"].mask(
            table["returned"] & (title == "Joined"), table["patient"] + " (back on PD)"
        )
        found[title] = some(names[marked], marked.sum(), most or len(table))
    found["Left"] = departures_text(agenda.left, most)
    found["Off PD for now"] = departures_text(agenda.off_pd, most)
    return {title: text for title, text in found.items() if text}


def model_cautions(agenda: Agenda) -> list[str]:
    """What nobody may read the risks without."""
    said = [
        f"{about.title}: {one}" if agenda.models[1:] else one
        for about, clinic, _ in agenda.models
        for one in filter(None, [*cautions(clinic.model), weakness(clinic.model)])
    ]
    return (
        ["These patients are synthetic."]
        if not said and agenda.unit and agenda.unit.synthetic
        else said
    )


def about_missing_tests(unit: Unit) -> str:
    unfit = unit.unreadable_tests
    causes = {
        "no dated result has such a name": [one for one in unit.missing_tests if one not in unfit],
        "the results under that name do not fit it": unfit,
    }
    return " ".join(f"No alerts for {joined(each)}: {why}." for why, each in causes.items() if each)


def unit_notes(agenda: Agenda) -> list[str]:
    if not (agenda.unit and agenda.alerts):
        return []
    return [
        *map(str, agenda.alerts.notes),
        *filter(None, [about_missing_tests(agenda.unit)]),
        *file_notes(agenda.unit.findings),
    ]


def notes(agenda: Agenda) -> list[str]:
    """Each is true of the whole list. Those who are not on it are named elsewhere."""
    said = unit_notes(agenda)
    for _, clinic, _ in agenda.models:
        own = [one for one in clinic.findings.notes if one.code not in ("off_pd_now", "have_left")]
        said += [*list_notes(clinic.model), *file_notes(clinic.findings.but(notes=own))]
    return list(dict.fromkeys(said))


def about_risks(agenda: Agenda) -> list[str]:
    spans = any(one.clinic.model.uncertainty for one in agenda.models)
    return (
        [
            f"Risk of “{one.about.title}”, flagged (⚑) from {percent(one.rule.threshold)}."
            + later_results_unread(one.clinic.model)
            for one in agenda.models
        ]
        + [SPANS] * spans
        + ["Reasons are associations, not causes."] * bool(agenda.models)
    )


def numbered(name: str, place: int) -> str:
    """A column of the first model has the name that `pdrisk clinic` gives it."""
    return f"{name}_{place + 1}" if place else name


@dataclass(frozen=True)
class Rows:
    """An agenda's patients, in its order and with its index."""

    agenda: Agenda
    names: Sequence[str] = ()  # the file's own columns that stand beside the identifier

    @cached_property
    def of_models(self) -> list[pd.DataFrame]:
        each = enumerate(self.agenda.lists)
        return [self.agenda.of_model(place, clinic_table(one)) for place, one in each]

    @cached_property
    def identity(self) -> pd.DataFrame:
        shown = {f"{name} ": self.agenda.column(name) for name in self.names}  # apart from our own
        return pd.DataFrame({"patient": self.agenda.patients, **shown}, dtype=str)

    def _texts(self, name: str) -> pd.Series:
        """Of the first model."""
        own = self.of_models[0][name] if self.of_models else None
        return pd.Series(own, self.identity.index, str).fillna("")

    @cached_property
    def _alerts(self) -> pd.Series:
        table = self.agenda.table
        each = [
            "; ".join(f"{one} (new)" if one in new and self.agenda.last else one for one in alerts)
            for alerts, new in zip(table["alerts"], table["new_alerts"], strict=True)
        ]
        return pd.Series(each, table.index, str)

    def _reasons(self, reasons: pd.Series | None) -> pd.Series:
        own = None if reasons is None else self.agenda.of_model(0, reasons.to_frame("why"))["why"]
        return pd.Series(own, self.identity.index, str).fillna("")

    def to_save(self, reviews: Sequence[Review], reasons: pd.Series | None) -> pd.DataFrame:
        """For a spreadsheet."""
        table, each = self.agenda.table, self.identity.rename(columns=_apart)
        for place, own in enumerate(self.of_models):
            parts = part_titles(self.agenda.models[place].clinic.model)
            columns = [_OF_A_MODEL[0], *INTERVAL, *parts, *_OF_A_MODEL[1:]]
            each = each.assign(**{numbered(name, place): own[name] for name in columns})
        if self.of_models:
            texts = {name: self._texts(name) for name in ("what_changed", "note")}
            each = each.assign(main_reasons=self._reasons(reasons), **texts)
        now, before = plans(self.agenda.patients, reviews, self.agenda.day)
        each = each.assign(alerts=self._alerts, joined=table["joined"].astype(int))
        each = each.assign(
            **{numbered(RISK_OF, k): one.about.title for k, one in enumerate(self.agenda.models)}
        )
        return each.assign(plan=now, last_plan=before).loc[table.index]

    def to_show(self, reviews: Sequence[Review], reasons: pd.Series | None) -> pd.DataFrame:
        """Under their headings. Risks are in per cent, and all else is text."""
        each = self.identity.rename(columns={"patient": "Patient"})
        several = len(self.of_models) > 1
        if self.agenda.unit:
            counts = self.agenda.table["alerts"].map(len)  # a cell may be too narrow for them all
            each["Alerts"] = self._alerts.mask(
                counts > 1, counts.astype(str) + " alerts: " + self._alerts
            )
        for (about, clinic, rule), own in zip(self.agenda.models, self.of_models, strict=True):
            title = about.event if several else "Risk"
            while title in each:
                title += " "
            each[title] = (100 * own["risk"]).round()
            if clinic.model.uncertainty:
                heading = f"{title}, interval" if several else "95% interval"
                each[heading] = interval_cells(own, clinic.model, rule.threshold)
            parts = {} if several else part_titles(clinic.model)
            each[[f"{one}  " for one in parts.values()]] = rounded_parts(own, parts)
            each[f"{title}, change" if several else "Change"] = _change(own)
        now, before = plans(self.agenda.patients, reviews, self.agenda.day)
        each["Plan"] = [one or last for one, last in zip(now, before, strict=True)]
        if self.of_models:
            each["What raises the risk"] = self._reasons(reasons)
            each["What changed"] = self._texts("what_changed")
            each["Notes"] = own_notes(self._texts("note"), self.agenda.models[0].clinic.findings)
        return each.loc[self.agenda.table.index]


def _apart(name: str) -> str:
    return (
        f"{name.strip()} (file)" if name.strip().islower() and name != "patient" else name.strip()
    )


def _change(own: pd.DataFrame) -> list[str]:
    """The flag, and the change between the risks as they are printed."""
    points = (100 * own["risk"]).round() - (100 * own["previous_risk"]).round()
    flags = np.select([own["newly_flagged"] == 1, own["flagged"] == 1], ["⚑ New", "⚑"], "")
    return [
        f"{flag} {'' if np.isnan(one) else f'{one:+.0f}' if one else '0'}".strip().replace("-", "−")
        for flag, one in zip(flags, points, strict=True)
    ]


def plans(
    patients: Sequence[str], reviews: Sequence[Review], day: date | None
) -> tuple[list[str], list[str]]:
    """For each patient, what was noted at that day's meeting, and at the latest earlier one."""
    by_day: list[dict[date, list[str]]] = [{} for _ in patients]
    places = places_among([one.patient for one in reviews], patients)
    for review, place in zip(reviews, places, strict=True):
        if place >= 0 and day and review.day <= day:
            by_day[place].setdefault(review.day, []).append(review.plan)

    def said(each: list[str]) -> str:
        return "; ".join(filter(None, each)) or REVIEWED

    now = [f"✓ {said(one.pop(day))}" if day and day in one else "" for one in by_day]
    return now, [f"{short_day(max(one))}: {said(one[max(one)])}" if one else "" for one in by_day]


def saved_rows(meeting: Meeting, reviews: Sequence[Review]) -> pd.DataFrame:
    """A saved meeting as it was. Anyone who was reviewed and is no longer in it comes last."""
    own = [one for one in reviews if one.day == meeting.day]
    rows = [
        {
            "Patient": one.patient,
            "Alerts": "; ".join(one.alerts.values()),
            **{
                model.title: "" if risk is None else f"{risk:.0%}{' ⚑' * flagged}"
                for model, risk, flagged in zip(meeting.models, one.risks, one.flagged, strict=True)
            },
        }
        for one in meeting.patients
    ]
    patients, reviewed = (
        [one.patient for one in meeting.patients],
        sorted({one.patient for one in own}),
    )
    others = [
        one for one, k in zip(reviewed, places_among(reviewed, patients), strict=True) if k < 0
    ]
    table = pd.DataFrame([*rows, *({"Patient": one} for one in others)], dtype=str).fillna("")
    return table.assign(Plan=plans([*patients, *others], own, meeting.day)[0])


def rules_table(agenda: Agenda) -> pd.DataFrame:
    """Each rule, its source, and how many on the list it applies to."""
    rules = alert_rules()
    each = [
        *rules.recent,
        *rules.limit,
        *rules.fall,
        *rules.overdue,
        *filter(None, [rules.no_contact]),
    ]
    raised = [alert.rule for one in (agenda.alerts.each if agenda.alerts else ()) for alert in one]
    return pd.DataFrame(
        [(_rule_text(one), raised.count(one), one.source) for one in each],
        columns=["Rule", "Patients", "Source"],
    )


def _rule_text(rule: AlertRule) -> str:
    days = f"{rule.days:g} days"
    match rule:
        case Limit():
            return f"{', with '.join(_limits(rule))}, in the last {days}"
        case Fall():
            return f"{rule.test} down by {rule.by:g} {_unit(rule.test)} from its usual, in the last {days}"
        case Overdue():
            return f"No {rule.name} for {days}"
        case Recent():
            return f"{rule.table.capitalize()} in the last {days}, or since the last meeting"
    return f"No record of any kind for {days}"


def _limits(rule: Limit) -> Iterator[str]:
    ends = (("below", rule.below), ("above", rule.above))
    limits = " or ".join(f"{way} {end:g}" for way, end in ends if np.isfinite(end))
    yield f"{rule.test} {limits} {_unit(rule.test)}"
    if rule.beside:
        yield from _limits(rule.beside)


def _unit(test: str) -> str:
    return next(iter(dictionary().concepts[test].units))
