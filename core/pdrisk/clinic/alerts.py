"""The plain rules that prompt a look at a patient, applied to a unit's record on one day."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdrisk.clinical.alert_rules import AlertRule, Fall, Limit, Overdue, Recent, alert_rules
from pdrisk.findings import Finding, finding
from pdrisk.intake.unit import Results, Unit
from pdrisk.record.facts import SIX_MONTHS
from pdrisk.support.arrays import Ints
from pdrisk.support.time_units import DAYS_IN, short_date

_LONGEST_CODE = 2  # letters, in a name such as K that is better spelt out
_FEWEST_DUE = 5  # patients, before a test that most of them lack is the export's fault
_MONTH = DAYS_IN["months"]
_COLUMNS = ["patient", "moment", "day", "value", "written", "bound", "unit", "test"]


class Alert(NamedTuple):
    topic: str  # the same at the next meeting for as long as it is the same concern
    what: Finding
    rule: AlertRule

    @property
    def tests(self) -> list[str]:
        """Those whose values raised it."""
        rules = self.rule, getattr(self.rule, "beside", None)
        return [one.test for one in rules if isinstance(one, Limit | Fall)]


def _as_written(result: Any) -> str:
    return f"{result.bound}{result.written:.4g} {result.unit}"


@dataclass(frozen=True)
class Alerts:
    """For those on PD on `day`. An episode after `last_seen` is recent, however long ago that is."""

    unit: Unit
    day: float
    last_seen: float = np.inf

    @cached_property
    def rows(self) -> Ints:
        return self.unit.on_pd(self.day)

    @cached_property
    def _start(self) -> pd.Series:
        """Of each one's spell, by their number in the register."""
        record = self.unit.record
        start = pd.Series(record.spells.start[self.rows], record.registered[self.rows])
        return start[(start.index >= 0) & ~start.index.duplicated()]

    @cached_property
    def _raised(self) -> list[tuple[int, Alert]]:
        rules = alert_rules()
        silent = dict(self._no_contact(rules.no_contact)) if rules.no_contact else {}
        return [
            *(one for rule in rules.recent for one in self._recent(rule)),
            *(one for rule in rules.limit for one in self._past_limit(rule)),
            *(one for rule in rules.fall for one in self._fallen(rule)),
            *silent.items(),
            *(
                one
                for rule in rules.overdue
                for one in self._overdue(rule)
                if one[0] not in silent or one[0] < 0
            ),
        ]

    @property
    def notes(self) -> list[Finding]:
        """What is true of most patients, and so is said once."""
        return [alert.what for patient, alert in self._raised if patient < 0]

    @cached_property
    def each(self) -> list[list[Alert]]:
        """For each of `rows`."""
        found = dict[int, dict[str, Alert]]()
        for patient, alert in (one for one in self._raised if one[0] >= 0):
            subject = next(iter(alert.tests), alert.topic)
            found.setdefault(patient, {}).setdefault(subject, alert)
        registered = self.unit.record.registered[self.rows]
        return [list(found.get(patient, {}).values()) for patient in registered.tolist()]

    def _date(self, day: float) -> str:
        return short_date(day, self.day)

    @cached_property
    def _results(self) -> dict[str, pd.DataFrame]:
        """By concept. `value` is in the dictionary's unit, and `written` in the file's."""
        parts: dict[str, list[pd.DataFrame]] = {}
        for one in self.unit.results:
            parts.setdefault(one.variable.concept, []).append(self._known(one))
        return {name: pd.concat(each, ignore_index=True) for name, each in parts.items()}

    def _known(self, results: Results) -> pd.DataFrame:
        dated, rows, values = results.dated, results.rows, results.values
        name = results.variable.bare_name
        frame = pd.DataFrame(
            {
                "patient": dated.registered[rows],
                "moment": dated.table.columns[str(dated.layout.time)].values[rows],
                "day": dated.time[rows],
                "value": (values * results.scale).round(9),
                "written": values,
                "bound": results.bounds,
                "unit": results.variable.unit,
                "test": name if len(name) > _LONGEST_CODE else results.variable.concept,
            }
        )
        wanted = dated.counted[rows] & (frame["day"] <= self.day) & ~np.isnan(values)
        return frame[wanted & frame["patient"].isin(self._start.index)]

    def _latest(self, test: str, days: float) -> pd.DataFrame:
        """A repeat on the same day replaces a result, if the file's times show which came last."""
        results = self._results.get(test, pd.DataFrame(columns=_COLUMNS))
        last = results["moment"] == results.groupby("patient")["moment"].transform("max")
        return results[last & (results["day"] >= self.day - days)].sort_values("value")

    def _beyond(self, rule: Limit) -> pd.DataFrame:
        latest = self._latest(rule.test, rule.days)
        value, under, over = latest["value"], latest["bound"] == "<", latest["bound"] == ">"
        low = ((value < rule.below) & ~over) | ((value == rule.below) & under)
        high = ((value > rule.above) & ~under) | ((value == rule.above) & over)
        beyond = latest[low | high]
        keep = "first" if np.isfinite(rule.below) else "last"
        return beyond.drop_duplicates("patient", keep=keep).set_index("patient")

    def _past_limit(self, rule: Limit) -> Iterator[tuple[int, Alert]]:
        others = self._beyond(rule.beside) if rule.beside else None
        for one in self._beyond(rule).itertuples():
            facts = {"test": one.test, "value": _as_written(one), "date": self._date(one.day)}
            topic = f"{rule.test} {'low' if one.value <= rule.below else 'high'}"
            if others is None:
                yield one.Index, Alert(topic, finding("alert_result", **facts), rule)
            elif one.Index in others.index:
                other = others.loc[one.Index]
                name = other["test"].lower() if other["test"].istitle() else other["test"]
                facts |= {"other": name, "other_value": _as_written(other)}
                yield one.Index, Alert(topic, finding("alert_results", **facts), rule)

    def _fallen(self, rule: Fall) -> Iterator[tuple[int, Alert]]:
        if rule.test not in self._results:
            return
        results = self._results[rule.test]
        latest = self._latest(rule.test, rule.days).drop_duplicates("patient").set_index("patient")
        before = results["patient"].map(latest["day"]) - results["day"]
        usual = results[before.between(1, SIX_MONTHS)].groupby("patient")["value"].median()
        latest = latest.assign(usual=usual)
        for one in latest[latest["usual"] - latest["value"] >= rule.by - 1e-6].itertuples():
            what = finding(
                "alert_fall",
                test=one.test,
                value=_as_written(one),
                date=self._date(one.day),
                usual=one.usual * one.written / one.value,
            )
            yield one.Index, Alert(f"{rule.test} fall", what, rule)

    def _overdue(self, rule: Overdue) -> Iterator[tuple[int, Alert]]:
        if each := [self._results[test] for test in rule.tests if test in self._results]:
            last = pd.concat(each).groupby("patient")["day"].max()
            yield from self._left_too_long(last, rule, rule.name)

    def _no_contact(self, rule: AlertRule) -> Iterator[tuple[int, Alert]]:
        """Without a table of results, most patients rightly have no row for months."""
        if not any(one.layout.rows == "results" for one in self.unit.tables):
            return
        days = pd.concat(
            pd.Series(one.time, one.registered)[one.counted & (one.time <= self.day)]
            for one in self.unit.tables
        )
        yield from self._left_too_long(days.groupby(level=0).max(), rule, "record of any kind")

    def _left_too_long(
        self, last: pd.Series, rule: AlertRule, name: str
    ) -> Iterator[tuple[int, Alert]]:
        """Since the `last` or, if that is later, the start. If it is most patients, nobody's (-1)."""
        last = last.reindex(self._start.index)
        since = pd.Series(np.fmax(last, self._start))
        late, due = since[self.day - since > rule.days], (self.day - self._start > rule.days).sum()
        if len(late) > due / 2 and len(late) >= _FEWEST_DUE:
            facts = {"patients": len(late), "due": int(due), "months": round(rule.days / _MONTH)}
            yield -1, Alert(name, finding("mostly_overdue", name=name, **facts), rule)
            return
        for patient, day in late.items():
            code = "alert_overdue" if day == last[patient] else "alert_never"
            what = finding(code, name=name, months=int((self.day - day) / _MONTH + 0.1))
            yield patient, Alert(f"no {name}", what, rule)

    def _recent(self, rule: Recent) -> Iterator[tuple[int, Alert]]:
        """A relapse is no new episode in the audit, but it is worth a look."""
        tables, after = self.unit.episodes_of(rule.table), min(self.day - rule.days, self.last_seen)
        moments = np.unique([moment for one in tables for moment in one.episodes.moments] or [-1])
        moments = moments[(moments.imag > after) & (moments.imag <= self.day)]
        for patient, days in pd.Series(moments.imag).groupby(moments.real.astype(int)):
            dates = list(map(self._date, days))
            what = finding("alert_episode", what=rule.table.capitalize(), dates=dates)
            yield patient, Alert(f"{rule.table} {days.max():.0f}", what, rule)
