"""The list of patients behind Apply and Clinic: risks, flags, bands and reasons, as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdrisk.clinic.current import Clinic, PatientsOnDay
from pdrisk.clinic.reasons import Caveat, Change, caveats, changes_since
from pdrisk.cohort.history import latest_rows
from pdrisk.cohort.patients import Patients
from pdrisk.evaluate.thresholds import BAND_NAMES, DecisionRule, band_of
from pdrisk.explain.explanation import PatientExplanation
from pdrisk.explain.shapley import Explainer
from pdrisk.findings import finding
from pdrisk.intake.matching import MatchedPatients
from pdrisk.progress import Progress, Stage, silent
from pdrisk.record.clock import Horizon
from pdrisk.record.register import places_among
from pdrisk.support.arrays import Bools, Floats
from pdrisk.support.parallel import default_jobs
from pdrisk.tables.lookup import find_column
from pdrisk.training.risk_model import RiskModel

SINCE = "3m"
INTERVAL = ("risk_low", "risk_high")
FEWEST_EXPLAINED, MOST_EXPLAINED = 20, 300
_MOST_VALUES = 40_000  # patients x variables that are explained in a few seconds


@dataclass(frozen=True)
class PatientList:
    """The table's `main_reasons` and `what_changed` are left empty, for wording to fill."""

    model: RiskModel
    event: int
    on_day: PatientsOnDay
    table: pd.DataFrame  # highest risk first, and no figure last; indexed by place in `on_day`
    changes: Sequence[list[Change]] = ()  # by place too; only current patients have these two
    caveats: Sequence[list[Caveat]] = ()

    @property
    def most_explained(self) -> int:
        affordable = _MOST_VALUES // len(self.model.schema.variables)
        return int(np.clip(affordable, FEWEST_EXPLAINED, MOST_EXPLAINED))

    def explanations(self, progress: Progress = silent) -> dict[int, PatientExplanation]:
        """For the top of the table, by its index."""
        top = self.table.index[self.table["risk"].notna()][: self.most_explained].to_numpy()
        patients = self.on_day.patients
        explained: dict[int, PatientExplanation] = {}
        # Where the prediction is past, each patient's risk counts from a time of their own.
        waits = np.unique(self.on_day.waited[top])
        for done, waited in enumerate(waits):
            progress(Stage(name="Explaining", share=done / len(waits)))
            places = top[self.on_day.waited[top] == waited]
            values = Explainer(self.model.having_waited(waited), self.event).reasons(
                patients,
                self.on_day.position[places],
                progress=progress if len(waits) == 1 else silent,
            )
            explained |= {place: PatientExplanation.of(values, k) for k, place in enumerate(places)}
        return explained


def _flagged(risk: Floats, rule_risk: Floats, rule: DecisionRule, threshold: float | None) -> Bools:
    """The rule is for the risk at its own horizon. A user's `threshold` is for the risk on show."""
    return rule_risk >= rule.threshold if threshold is None else risk >= threshold


def _bands(rule_risk: Floats, rule: DecisionRule) -> np.ndarray:
    return np.where(np.isnan(rule_risk), "", np.array(BAND_NAMES)[band_of(rule_risk, rule.bands)])


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("risk", ascending=False, kind="stable")


def risk_table(
    model: RiskModel,
    matched: MatchedPatients,
    rule: DecisionRule,
    horizons: Sequence[Horizon] | None = None,
    threshold: float | None = None,
) -> pd.DataFrame:
    """One row for each row of the file. With several `horizons`, by default its own, a risk at each."""
    event, horizons = rule.event, model.schema.horizons if horizons is None else horizons
    by_horizon = {}
    if len(horizons) > 1:
        curves = model.curves(matched.patients, np.array([one.length for one in horizons]))
        by_horizon = {f"risk_at_{one.span}": curves[:, k, 0] for k, one in enumerate(horizons)}
    risks = model.predict(matched.patients, default_jobs())
    risk = rule_risk = risks.risk[:, event]
    if model.at_rule_horizon is not model:
        rule_risk = model.at_rule_horizon.predict(matched.patients).risk[:, event]
    table = pd.DataFrame(
        {
            "row": matched.patients.row,
            **time_column(matched.patients, bool(model.schema.spec.every)),
            "risk": risk,
            "score": risks.score[:, event],
            **dict(
                zip(
                    interval_columns(model),
                    model.interval(matched.patients, risk, event),
                    strict=True,
                )
            ),
            **class_columns(model.schema.classes, risks.risk),
            **part_columns(model.part_risks(matched.patients, risk)),
            **by_horizon,
            "band": _bands(rule_risk, rule),
            "flagged": _flagged(risk, rule_risk, rule, threshold).astype(int),
            "patient": matched.patients.label,
            "note": matched.notes,
        }
    )
    if matched.withheld.any():
        figures = table.columns.difference(["row", "time", "patient", "note"])
        table = table.astype({"flagged": "Int64"})
        table.loc[matched.withheld, figures] = None
    return table


def interval_columns(model: RiskModel) -> tuple[str, str]:
    """Classes are often called low and high, and their own columns come first."""
    classes = model.schema.classes
    taken = len(classes) > 2 and {"low", "high"} & set(classes)
    return ("interval_low", "interval_high") if taken else INTERVAL


def time_column(patients: Patients, wanted: bool = True) -> dict[str, Any]:
    """When each prediction is made."""
    if not wanted or patients.time is None:
        return {}
    days = pd.to_datetime(np.floor(patients.time), unit="D") if patients.clock.dated else None
    return {"time": patients.time if days is None else days.strftime("%Y-%m-%d")}


def class_columns(classes: tuple[str, ...], risk: Floats) -> dict[str, Floats]:
    return {
        f"risk_{name}": one for name, one in zip(classes, risk.T, strict=True) if len(classes) > 2
    }


def part_column(name: str) -> str:
    """An ending may itself be called "low"."""
    return f"risk_{name}" + " (outcome)" * (f"risk_{name}" in INTERVAL)


def part_columns(parts: Mapping[str, Floats]) -> dict[str, Floats]:
    return {part_column(name): risk for name, risk in parts.items()}


def _current_parts(clinic: Clinic, risk: Floats) -> dict[str, Floats]:
    today, known = clinic.today, ~np.isnan(risk)
    if clinic.model.parts is None or not known.any():
        return dict.fromkeys(clinic.model.part_names, risk)
    whole, waited = np.zeros((2, len(today.patients)))
    rows = today.position[known]
    whole[rows], waited[rows] = risk[known], today.waited[known]
    parts = clinic.model.part_risks(today.patients, whole, waited)
    return {name: np.where(known, one[today.position], np.nan) for name, one in parts.items()}


def _current_interval(clinic: Clinic, risk: Floats, event: int) -> tuple[Floats, Floats]:
    today = clinic.today
    return clinic.model.interval(today.patients.take(today.position), risk, event)


_FIRST = ("rank", "patient", "episode", "risk")
_NEXT = ("band", "flagged", "main_reasons", "note")


def worklist(
    model: RiskModel, matched: MatchedPatients, rule: DecisionRule, every_episode: bool = False
) -> PatientList:
    """A file's patients, each at their latest row, unless they have left."""
    patients, rows = matched.patients, risk_table(model, matched, rule).drop(columns="score")
    if model.schema.schedule.repeats:
        rows = rows.drop(columns="time", errors="ignore")
        rows["episode"] = time_column(patients)["time"]
        if not every_episode:
            rows = rows.iloc[np.sort(latest_rows(patients))]
    rows = _ranked(rows[~matched.left[rows.index]])
    rows = rows.assign(rank=np.arange(1, len(rows) + 1), main_reasons="")
    first = [*_FIRST, *interval_columns(model), *map(part_column, model.part_names), *_NEXT]
    columns = dict.fromkeys([*(name for name in first if name in rows), *rows])
    withheld = np.where(matched.withheld, matched.notes, "")
    on_day = PatientsOnDay(patients, np.arange(len(patients)), np.zeros(len(patients)), withheld)
    return PatientList(model, rule.event, on_day, rows[list(columns)])


def clinic_list(
    clinic: Clinic,
    rule: DecisionRule,
    since: float | str = SINCE,
    show: Sequence[str] = (),
    threshold: float | None = None,
    seen: pd.DataFrame | None = None,
) -> PatientList:
    """The current patients, with their change `since` then. `show` adds columns of the file.

    `seen` is the list of that day, with `patient`, `flagged` and, if this model gave them, `risk`.
    """
    today, ago = clinic.today, clinic.record.spells.length_of(since)
    earlier = clinic.on_day(ago)
    risk, previous = clinic.risks(today, rule.event), clinic.risks(earlier, rule.event)
    rule_risk, rule_previous = risk, previous
    if (ruled := clinic.at_rule_horizon) is not clinic:
        rule_risk = ruled.risks(ruled.today, rule.event)
        rule_previous = ruled.risks(ruled.on_day(ago), rule.event)
    flagged = _flagged(risk, rule_risk, rule, threshold)
    was_flagged = _flagged(previous, rule_previous, rule, threshold)
    if seen is not None:
        places = places_among(list(clinic.labels), list(seen["patient"]))
        was_flagged = np.append(seen["flagged"].to_numpy(float), 0)[places] == 1
        if "risk" in seen:
            previous = np.append(seen["risk"].to_numpy(float), np.nan)[places]
    notes = clinic.new.notes[today.patients.row[today.position]]
    notes[today.withheld != ""] = [_no_figure(why) for why in today.withheld if why]
    own = {
        "risk": risk,
        **dict(zip(INTERVAL, _current_interval(clinic, risk, rule.event), strict=True)),
        **part_columns(_current_parts(clinic, risk)),
        "previous_risk": previous,
        "change": risk - previous,
        "flagged": flagged.astype(int),
        "newly_flagged": (flagged & ~was_flagged).astype(int),
        "band": _bands(rule_risk, rule),
        "main_reasons": "",
        "what_changed": "",
        "note": notes,
    }
    names = [find_column(clinic.record.table, name).name for name in show]
    shown = {
        f"{name} (file)" if name in ("patient", *own) else name: clinic.column(name)
        for name in names
    }
    table = pd.DataFrame({"patient": clinic.labels, **shown, **own})
    if len(others := clinic.without_episodes):
        blank = dict.fromkeys(table.select_dtypes(exclude="number"), "")
        known = {"patient": others, "note": _no_figure(str(finding("no_episode_yet")))}
        unflagged = pd.DataFrame(blank | known).assign(flagged=0, newly_flagged=0)
        table = pd.concat([table, unflagged], ignore_index=True)
    changes = changes_since(clinic, earlier, rule.event)
    return PatientList(clinic.model, rule.event, today, _ranked(table), changes, caveats(clinic))


def _no_figure(why: str) -> str:
    return str(finding("row_no_figure", why=why))
