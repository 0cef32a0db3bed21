"""One PD unit's synthetic export, as of two dates: patients, laboratory results and peritonitis.

Each patient has a hidden state of health that drifts from quarter to quarter. It lowers albumin,
raises CRP, and with age, diabetes and recent peritonitis sets the hazard of death or transfer.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from pdrisk.demo.synthetic import PATIENT, SYNTHETIC, Demo, checked_size, generator
from pdrisk.errors import InputError
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Floats
from pdrisk.support.time_units import DAYS_IN, day_number

NAME = "pd-unit"
FIRST_START, DATES = date(2014, 1, 1), (date(2023, 12, 31), date(2025, 12, 31))
QUARTER, QUARTERS = 3 * DAYS_IN["months"], 49
REASONS = ("Death", "Transfer to HD", "Transplant", "Moved away")
STILL = "Still on PD"
ORGANISMS = (
    "Coagulase-negative staphylococcus",
    "Culture negative",
    "Gram-negative",
    "S. aureus",
    "Fungal",
)
_FUTURES, _MOST_DRAWS = 40, 2_000_000  # of each prediction and in all, for the true risks

SPEC = CohortSpec(
    outcome="Reason for ending",
    event=REASONS[:2],
    competing=REASONS[2:3],
    patient=PATIENT,
    time="PD start date",
    follow_up="PD end date",
    horizon=("1y", "2y"),
    every="3m",
    table=("Labs", "Peritonitis"),
    comparator=("Comorbidity score",),
)


def _drifted(illness: Floats, rng: np.random.Generator) -> Floats:
    return 0.9 * illness + np.sqrt(1 - 0.9**2) * rng.standard_normal(illness.shape)


def _peritonitis(illness: Floats, rng: np.random.Generator) -> Floats:
    """Whether there is an episode in the quarter."""
    return 1.0 * (rng.random(illness.shape) < 0.075 * np.exp(0.3 * illness))


def _hazards(
    age: Floats, diabetes: Floats, illness: Floats, infected: Floats, factor: Floats | float = 1
) -> Floats:
    """For a quarter, of each of the `REASONS`. `infected` is about the quarter before."""
    death = 0.009 * np.exp(0.045 * (age - 60) + 0.5 * diabetes + 1.4 * illness)
    transfer = 0.013 * np.exp(1.1 * illness + 1.3 * infected)
    transplant = 0.025 * np.exp(-0.04 * (age - 60) - 0.3 * illness)
    return np.array([factor * death, factor * transfer, transplant, np.full_like(death, 0.004)])


@dataclass(frozen=True)
class Lives:
    """Arrays are (patients,) or (patients, quarters)."""

    start: Floats
    age: Floats
    diabetes: Floats
    illness: Floats
    infected: Floats
    end: Floats
    reason: np.ndarray


def make(
    patients: int | None = None, variables: int | None = None, seed: int = 0, worsening: float = 1
) -> Demo:
    """After the first export, the hazards of death and transfer are `worsening` times as high."""
    lives, tables, rng = simulate(patients, variables, seed, worsening)
    earlier, later = (_as_of(day, lives, tables, rng) for day in DATES)
    return replace(earlier, later=later)


def simulate(
    patients: int | None, variables: int | None, seed: int, worsening: float = 1
) -> tuple[Lives, dict[str, pd.DataFrame], np.random.Generator]:
    """All that ever happens in the unit, and the generator to go on with."""
    if variables is not None:
        raise InputError(
            "This synthetic unit has a fixed set of variables. Leave their number out.", "variables"
        )
    count, rng = checked_size("patients", patients, 900, 100, 20_000), generator(seed)
    first, last = map(day_number, DATES)
    opened = day_number(FIRST_START)
    everyone = round(count * (last - opened) / (first - opened))
    start = 1.0 * np.append(
        np.sort(rng.integers(opened, first, count)),
        np.sort(rng.integers(first + 1, last, everyone - count)),
    )
    age = rng.normal(60, 14, everyone).clip(19, 90)
    diabetes = 1.0 * (rng.random(everyone) < 0.2 + age / 350)
    illness, infected = np.zeros((2, everyone, QUARTERS))
    end, reason = np.full(everyone, np.inf), np.zeros(everyone, int)
    for k in range(QUARTERS):
        illness[:, k] = _drifted(illness[:, k - 1], rng) if k else rng.standard_normal(everyone)
        infected[:, k] = _peritonitis(illness[:, k], rng)
        factor = np.where(start + k * QUARTER > first, worsening, 1)
        waits = rng.exponential(
            1 / _hazards(age + k / 4, diabetes, illness[:, k], infected[:, k - 1] * (k > 0), factor)
        )
        leaves = np.isinf(end) & (waits.min(axis=0) < 1)
        end[leaves] = np.ceil(start + (k + waits.min(axis=0)) * QUARTER)[leaves]
        reason[leaves] = waits.argmin(axis=0)[leaves]
    lives = Lives(start, age, diabetes, illness, infected, end, reason)
    return lives, _tables(lives, rng), rng


def dates(days: Floats) -> pd.Series:
    return pd.Series(pd.to_datetime(np.where(np.isfinite(days), np.floor(days), np.nan), unit="D"))


def _tables(lives: Lives, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """As if nobody ever stopped writing them down."""
    count, illness = len(lives.start), lives.illness
    identifier = np.array([f"S{number:05}" for number in range(1, count + 1)])
    quarter = lives.start[:, None] + QUARTER * np.arange(QUARTERS)

    def noise(size: float) -> Floats:
        return rng.normal(0, size, illness.shape)

    def dated(
        kept: np.ndarray, title: str, days: Floats, columns: dict[str, np.ndarray]
    ) -> pd.DataFrame:
        kept = kept & (np.floor(days) <= lives.end[:, None])
        values = {name: one[kept] for name, one in columns.items()}
        return pd.DataFrame(
            {PATIENT: identifier[kept.nonzero()[0]], title: dates(days[kept]), **values}
        )

    results = {
        "Albumin (g/L)": (35.5 - 3.6 * illness - 1.2 * lives.diabetes[:, None] + noise(1.6))
        .round(0)
        .clip(12, 52),
        "CRP (mg/L)": np.exp(1.5 + 0.65 * illness + noise(0.65)).round(1).clip(0.3, 300),
        "Haemoglobin (g/L)": (110 - 3 * illness + noise(10)).round(0),
        "Phosphate (mmol/L)": (1.6 * np.exp(noise(0.22))).round(2),
    }
    sampled: Any = quarter - rng.integers(0, 14, illness.shape) * (np.arange(QUARTERS) > 0)
    organism = rng.choice(ORGANISMS, illness.shape, p=[0.32, 0.22, 0.24, 0.18, 0.04])
    score = lives.diabetes + (lives.age - 30) // 15 + rng.poisson(np.exp(0.2 * illness[:, 0]))
    patients = {
        PATIENT: identifier,
        "Date of birth": dates(lives.start - lives.age * DAYS_IN["years"]),
        "Sex": rng.choice(["Female", "Male"], count, p=[0.42, 0.58]),
        "Diabetes": np.where(lives.diabetes, "Yes", "No"),
        "Modality": rng.choice(["APD", "CAPD"], count),
        "Comorbidity score": score.clip(0).astype(int),
        "PD start date": dates(lives.start),
    }
    return {
        "Patients": pd.DataFrame(patients),
        "Labs": dated(rng.random(illness.shape) < 0.94, "Sample date", sampled, results),
        "Peritonitis": dated(
            lives.infected > 0,
            "Episode date",
            quarter + rng.uniform(1, QUARTER, illness.shape),
            {"Organism": organism},
        ),
    }


def _as_of(
    day: date, lives: Lives, tables: dict[str, pd.DataFrame], rng: np.random.Generator
) -> Demo:
    today = day_number(day)
    ended = lives.end <= today
    endings = {
        "PD end date": dates(np.where(ended, lives.end, np.nan)),
        "Reason for ending": np.where(ended, np.array(REASONS)[lives.reason], STILL),
    }
    patients = tables["Patients"].assign(**endings, **SYNTHETIC)[lives.start <= today]
    dated = {
        name: one[one.iloc[:, 1] <= pd.Timestamp(day)].reset_index(drop=True)
        for name, one in tables.items()
        if name != "Patients"
    }
    last_day = np.minimum(lives.end, today)
    at_risk = lives.start[:, None] + QUARTER * np.arange(QUARTERS) < last_day[:, None]
    drivers = ("Date of birth", "Diabetes", "Albumin (g/L)", "CRP (mg/L)", "Haemoglobin (g/L)")
    return Demo(
        NAME,
        patients,
        None,
        SPEC.but(followed_until=day),
        _true_risk(lives, at_risk, rng),
        drivers,
        tables=dated,
    )


def _true_risk(lives: Lives, at_risk: np.ndarray, rng: np.random.Generator) -> Floats:
    """Within a year of each prediction, for one who knows the hidden state. Moving away censors."""
    patient, k = at_risk.nonzero()
    futures = int(np.clip(_MOST_DRAWS // len(k), 10, _FUTURES))
    illness = np.tile(lives.illness[patient, k], (futures, 1))
    infected = np.tile(lives.infected[patient, k - 1] * (k > 0), (futures, 1))
    free, risk = np.ones_like(illness), np.zeros_like(illness)
    for step in range(4):
        hazards = _hazards(
            lives.age[patient] + (k + step) / 4, lives.diabetes[patient], illness, infected
        )[:3]
        leaving = -free * np.expm1(-hazards.sum(axis=0))
        risk += leaving * hazards[:2].sum(axis=0) / hazards.sum(axis=0)
        free -= leaving
        infected, illness = _peritonitis(illness, rng), _drifted(illness, rng)
    return risk.mean(axis=0)
