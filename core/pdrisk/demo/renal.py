"""The synthetic unit again, as a renal system exports it: a timeline, and a sheet for each kind of record.

Starts, endings, results and new episodes of peritonitis are the unit's own. The rest is added here.
"""

from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from pdrisk.demo.synthetic import PATIENT, SYNTHETIC, Demo
from pdrisk.demo.unit import DATES, QUARTER, QUARTERS, Lives, dates, simulate
from pdrisk.record.spec import DEATH, CohortSpec
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import DAYS_IN

NAME = "pd-unit-renal"
_YEAR = DAYS_IN["years"]
_HD, _DIED = "Haemodialysis", "Date of death"
_AFTER_PD = ("", _HD, "Transplant", "Moved away")  # for each of the unit's reasons
_CLEAR_OF_END = 45  # days. A stay on haemodialysis any nearer to an ending would change it
_CARDIOVASCULAR = {"I21.4": 0.25, "I20.0": 0.15, "I50.0": 0.3, "I63.9": 0.15, "I48.9": 0.15}
_OTHER_CAUSES = {"E87.7": 0.3, "J18.9": 0.25, "T85.6": 0.2, "A41.9": 0.15, "K92.2": 0.1}
_DESCRIPTIONS = {
    "I21.4": "Myocardial infarction",
    "I20.0": "Unstable angina",
    "I50.0": "Heart failure",
    "I63.9": "Cerebral infarction",
    "I48.9": "Atrial fibrillation",
    "E87.7": "Fluid overload",
    "J18.9": "Pneumonia",
    "T85.6": "Catheter malfunction",
    "A41.9": "Sepsis",
    "K92.2": "Gastrointestinal bleeding",
    "K65.0": "Acute peritonitis",
    "E11.2": "Type 2 diabetes with kidney disease",
    "I10": "Essential hypertension",
    "I25.2": "Old myocardial infarction",
    "I73.9": "Peripheral vascular disease",
    "J44.9": "Chronic obstructive pulmonary disease",
}

SPEC = CohortSpec(
    timeline="Timeline",
    outcome="Treatment",
    on_pd=("CAPD", "APD"),
    event=(DEATH, _HD),
    competing=("Transplant",),
    censored=("Moved away",),
    patient=PATIENT,
    time="From",
    follow_up="To",
    death=_DIED,
    horizon=("1y", "2y"),
    every="3m",
    table=("Labs", "Peritonitis", "Admissions", "Diagnoses", "Medicines"),
)


def make(patients: int | None = None, variables: int | None = None, seed: int = 0) -> Demo:
    lives, unit, rng = simulate(patients, variables, seed)
    people = unit["Patients"]
    peritonitis = _with_relapses(unit["Peritonitis"], people, lives, rng)
    episodes = _owners(unit["Peritonitis"], people), _days(unit["Peritonitis"]["Episode date"])
    # Some die on haemodialysis, long enough after the transfer for it to stand.
    survival = np.where(lives.reason == 1, 60 + rng.exponential(4 * _YEAR, len(people)), np.inf)
    died = lives.end + np.where(lives.reason == 0, 0, survival.round())
    heart = rng.random(len(people)) < 0.05 + lives.age / 500 + 0.1 * lives.diabetes
    added = {
        "Timeline": _timeline(lives, people["Modality"].to_numpy(), died, *episodes, rng),
        "Admissions": _admissions(lives, heart, *episodes, rng),
        "Diagnoses": _diagnoses(lives, heart, rng),
        "Medicines": _medicines(lives, heart, rng),
    }
    sheets = {"Labs": unit["Labs"], "Peritonitis": peritonitis}
    for name, rows in added.items():
        rows = rows.sort_values(list(rows.columns[:2]), kind="stable")
        sheets[name] = rows.assign(**{PATIENT: people[PATIENT].to_numpy()[rows[PATIENT]]})
    sheets = {name: sheets[name] for name in SPEC.tables}
    people = people[[PATIENT, "Date of birth", "Sex"]].assign(**{_DIED: dates(died)}, **SYNTHETIC)
    earlier, later = (_as_of(day, people, sheets) for day in DATES)
    return replace(earlier, later=later)


def _as_of(day: date, people: pd.DataFrame, sheets: dict[str, pd.DataFrame]) -> Demo:
    def known(rows: pd.DataFrame) -> pd.DataFrame:
        later = {
            name: one.mask(one > pd.Timestamp(day))
            for name, one in rows.select_dtypes("datetime").items()
        }
        return rows.assign(**later).reset_index(drop=True)

    begun = {name: one[one.iloc[:, 1] <= pd.Timestamp(day)] for name, one in sheets.items()}
    started = begun["Timeline"][PATIENT]
    tables = {name: known(one[one[PATIENT].isin(started)]) for name, one in begun.items()}
    table = known(people[people[PATIENT].isin(started)])
    return Demo(NAME, table, None, SPEC.but(followed_until=day), np.empty(0), (), tables)


def _days(column: pd.Series) -> Floats:
    return column.to_numpy("M8[D]").astype(float)


def _owners(rows: pd.DataFrame, people: pd.DataFrame) -> Ints:
    return pd.Index(people[PATIENT]).get_indexer(rows[PATIENT])


def _with_relapses(
    episodes: pd.DataFrame, people: pd.DataFrame, lives: Lives, rng: np.random.Generator
) -> pd.DataFrame:
    day = _days(episodes["Episode date"]) + rng.integers(18, 40, len(episodes))
    recurs = (rng.random(len(day)) < 0.1) & (day < lives.end[_owners(episodes, people)])
    again = episodes.assign(**{"Episode date": dates(day), "Episode type": "Relapse"})[recurs]
    both = pd.concat([episodes.assign(**{"Episode type": "New"}), again])
    return both.sort_values([PATIENT, "Episode date"], kind="stable")


def _timeline(
    lives: Lives,
    first: np.ndarray,
    died: Floats,
    owner: Ints,
    onset: Floats,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Some change their regimen, and some rest the peritoneum after an episode."""
    switch = lives.start + 30 + rng.exponential(5 * _YEAR, len(first)).round()
    rests = np.full(len(first), np.inf)
    resting = (rng.random(len(owner)) < 0.12) & (onset + 30 + _CLEAR_OF_END < lives.end[owner])
    rests[owner[resting]] = onset[resting] + 3
    returns, rows = rests + rng.integers(10, 26, len(first)), []
    for k, regimen in enumerate(first):
        other = "APD" if regimen == "CAPD" else "CAPD"
        turns = {lives.start[k], rests[k], returns[k]}
        if not rests[k] <= switch[k] <= returns[k]:
            turns.add(switch[k])
        days = [*sorted(day for day in turns if day < lives.end[k]), lives.end[k]]
        for start, stop in pairwise(days):
            treatment = _HD if start == rests[k] else regimen if start < switch[k] else other
            rows.append((k, start, stop, treatment))
        if np.isfinite(lives.end[k]) and lives.reason[k]:
            rows.append((k, lives.end[k], died[k], _AFTER_PD[lives.reason[k]]))
    patient, starts, stops, treatments = map(np.array, zip(*rows, strict=True))
    return pd.DataFrame(
        {PATIENT: patient, "From": dates(starts), "To": dates(stops), "Treatment": treatments}
    )


def _coded(codes: np.ndarray) -> dict[str, object]:
    return {"ICD10": codes, "Description": [_DESCRIPTIONS[code] for code in codes]}


def _admissions(
    lives: Lives, heart: Bools, owner: Ints, onset: Floats, rng: np.random.Generator
) -> pd.DataFrame:
    """The hidden state raises both kinds. Age, diabetes and heart disease raise the cardiovascular."""
    vascular = 0.02 * (lives.age - 60) + 0.4 * lives.diabetes + 0.9 * heart
    admitted = rng.random(len(owner)) < 0.4
    parts = [(owner[admitted], onset[admitted], np.full(admitted.sum(), "K65.0"))]
    for causes, rate in (
        (_CARDIOVASCULAR, 0.02 * np.exp(vascular)[:, None]),
        (_OTHER_CAUSES, 0.08),
    ):
        day = lives.start[:, None] + QUARTER * (
            np.arange(QUARTERS) + rng.random(lives.illness.shape)
        )
        happens = rng.random(day.shape) < rate * np.exp(0.55 * lives.illness)
        happens &= day < lives.end[:, None]
        codes = rng.choice(list(causes), happens.sum(), p=list(causes.values()))
        parts.append((happens.nonzero()[0], np.floor(day[happens]), codes))
    patient, day, codes = map(np.concatenate, zip(*parts, strict=True))
    left = np.minimum(day + rng.geometric(0.18, len(day)), lives.end[patient])
    return pd.DataFrame(
        {PATIENT: patient, "Admitted": dates(day), "Discharged": dates(left), **_coded(codes)}
    )


def _drawn(chances: dict[str, Floats], rng: np.random.Generator) -> tuple[Ints, np.ndarray]:
    """Who has which, given each patient's chance of each."""
    table = np.array(list(chances.values()))
    which, patient = (rng.random(table.shape) < table).nonzero()
    return patient, np.array(list(chances))[which]


def _diagnoses(lives: Lives, heart: Bools, rng: np.random.Generator) -> pd.DataFrame:
    chances = {
        "E11.2": lives.diabetes,
        "I10": 0.6 + lives.age / 400,
        "I25.2": 1.0 * heart,
        "I50.0": 0.05 + 0.3 * heart,
        "I73.9": 0.04 + 0.14 * lives.diabetes,
        "J44.9": lives.age / 700,
    }
    patient, codes = _drawn(chances, rng)
    day = lives.start[patient] - rng.uniform(30, 10 * _YEAR, len(patient))
    return pd.DataFrame({PATIENT: patient, "Date diagnosed": dates(day), **_coded(codes)})


def _medicines(lives: Lives, heart: Bools, rng: np.random.Generator) -> pd.DataFrame:
    anyone = np.ones(len(heart))
    chances = {
        "Furosemide": 0.55 * anyone,
        "Ramipril": 0.45 * anyone,
        "Sevelamer": 0.5 * anyone,
        "Atorvastatin": 0.3 + 0.55 * heart,
        "Insulin": 0.6 * lives.diabetes,
    }
    patient, drugs = _drawn(chances, rng)
    start = np.floor(lives.start[patient] + rng.normal(-120, 300, len(patient)))
    stop = start + 30 + rng.exponential(6 * _YEAR, len(patient))
    stop[stop > lives.end[patient]] = np.nan
    rows = {PATIENT: patient, "Start date": dates(start), "Stop date": dates(stop), "Drug": drugs}
    return pd.DataFrame(rows)[start < lives.end[patient]]
