"""`pd-peritonitis`: synthetic patients and their episodes, followed until they leave PD."""

import numpy as np
import pandas as pd

from pdrisk.demo.peritonitis_course import (
    ORGANISMS,
    OTHER_TRANSFER_RATE,
    YEAR,
    Course,
    Episodes,
    transfer_risk,
)
from pdrisk.demo.synthetic import (
    CENTRE,
    PATIENT,
    SYNTHETIC,
    Demo,
    checked_size,
    enrol,
    generator,
    labelled,
)
from pdrisk.errors import InputError
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.table import NO, YES

NAME = "pd-peritonitis"
HORIZON = 183
STATUSES = ["transfer", "death", "transplant", "still on PD"]
REGISTRY_CLOSED = np.datetime64("2024-12-31")
# A constant rate, so that nothing about a patient or their past foretells censoring.
CENSORING_RATE = 1 / (7 * YEAR)

STATUS, END, DATE = "Status", "End of follow-up", "Episode date"
AGE, DIABETES = "Age at PD start (years)", "Diabetes"
ORGANISM, WHITE_CELLS = "Organism", "Effluent white cells (cells/uL)"
ALBUMIN, EXIT_SITE = "Albumin (g/L)", "Exit-site infection"


def make(patients: int | None = None, variables: int | None = None, seed: int = 0) -> Demo:
    if variables is not None:
        raise InputError(f"{NAME} has a fixed set of variables. Leave their number out.")
    count = checked_size("patients", patients, 2_000, 20, 400_000)
    rng = generator(seed)

    enrolment, centre_effect = enrol(count, rng)
    baseline = _baseline(count, rng)
    decades = (baseline[AGE].to_numpy() - 62) / 10
    diabetic = (baseline[DIABETES] == YES).to_numpy()
    course = Course(
        vulnerability=0.1 * centre_effect - 0.15 * decades + 0.35 * diabetic,
        death_rate=0.07 / YEAR * np.exp(0.4 * decades + 0.4 * diabetic),
        transplant_rate=0.04 / YEAR * np.exp(-0.45 * decades),
        rng=rng,
    )
    episodes, last_day, status = _follow(course)

    left_pd = status != STATUSES.index("still on PD")
    # Far enough back that few episodes precede the earliest end. Those have no events, as if by drift.
    end = -np.floor(left_pd * (rng.exponential(1 / CENSORING_RATE, count) % (35 * YEAR)))
    start = end - last_day
    follow_up = {
        "PD start date": _dates(start),
        END: _dates(end),
        STATUS: labelled(status, STATUSES),
    }
    when = {
        PATIENT: enrolment[PATIENT].array[episodes.patient],
        DATE: _dates(start[episodes.patient] + episodes.day),
    }
    return Demo(
        name=NAME,
        table=pd.DataFrame({**enrolment, **baseline, **follow_up, **SYNTHETIC}),
        episodes=pd.DataFrame({**when, **_presentation(episodes, rng), **SYNTHETIC}),
        spec=CohortSpec(
            outcome=STATUS,
            event="transfer",
            patient=PATIENT,
            centre=CENTRE,
            time=DATE,
            follow_up=END,
            horizon=HORIZON,
            competing=("death", "transplant"),
        ),
        true_risk=transfer_risk(course, episodes, HORIZON),
        drivers=(AGE, DIABETES, ORGANISM, WHITE_CELLS, ALBUMIN, EXIT_SITE),
    )


def _follow(course: Course) -> tuple[Episodes, Floats, Ints]:
    """Every episode, by patient and date; and each patient's last day and status."""
    rng, current = course.rng, course.first()
    last_day, status = np.zeros(len(current.day)), np.zeros(len(current.day), dtype=int)
    rounds = []
    while count := len(current.day):
        rounds.append(current)
        patient = current.patient
        rates = np.broadcast_arrays(  # in the order of STATUSES
            OTHER_TRANSFER_RATE,
            course.death_rate[patient],
            course.transplant_rate[patient],
            CENSORING_RATE,
        )
        endings = rng.exponential(1 / np.array(rates))
        failing = rng.random(count) < course.failure_chance(current)
        endings[0] = np.where(failing, course.failure_delay(count), endings[0])
        # Overwritten in the next round for those whose next episode comes first.
        last_day[patient] = current.day + np.ceil(endings.min(axis=0))
        status[patient] = endings.argmin(axis=0)
        wait = course.wait(current, rng.random(count))
        again = ~failing & (wait < endings.min(axis=0))
        current = course.following(current.take(again), wait[again])
    episodes = Episodes._make(np.concatenate(field) for field in zip(*rounds, strict=True))
    return episodes.take(np.argsort(episodes.patient, kind="stable")), last_day, status


def _baseline(count: int, rng: np.random.Generator) -> dict[str, pd.Series]:
    def two_levels(chance: Floats | float, levels: list[str]) -> pd.Series:
        return labelled((rng.random(count) < chance).astype(int), levels)

    age = np.round(18 + 74 * rng.beta(2.9, 2, count))
    bmi = pd.Series(rng.lognormal(np.log(25), 0.16, count).round(1))
    return {
        "Sex": two_levels(0.58, ["female", "male"]),
        AGE: pd.Series(age),
        DIABETES: two_levels(age / 190, [NO, YES]),
        "BMI (kg/m2)": bmi.mask(rng.random(count) < 0.06),
        "PD modality": two_levels(1 - age / 100, ["CAPD", "APD"]),
        "Assisted PD": two_levels((age / 100) ** 2, [NO, YES]),
    }


def _presentation(episodes: Episodes, rng: np.random.Generator) -> dict[str, pd.Series]:
    count = len(episodes.day)
    crp = pd.Series(60 * np.exp(0.35 * episodes.severity + rng.uniform(-0.9, 0.9, count)))
    return {
        ORGANISM: labelled(episodes.organism, [organism.name for organism in ORGANISMS]),
        WHITE_CELLS: pd.Series(1_500 * np.exp(0.6 * episodes.severity)).round(-1),
        "C-reactive protein (mg/L)": crp.round().mask(rng.random(count) < 0.08),
        ALBUMIN: pd.Series(episodes.albumin),
        EXIT_SITE: labelled(episodes.exit_site.astype(int), [NO, YES]),
    }


def _dates(days_after_closing: Floats) -> pd.Series:
    return pd.Series(np.datetime_as_string(REGISTRY_CLOSED + days_after_closing.astype(int)))
