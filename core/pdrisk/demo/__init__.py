"""Synthetic cohorts, with each row's true risk."""

from collections.abc import Callable
from dataclasses import dataclass

from pdrisk.demo import cardio, peritonitis, renal, unit
from pdrisk.demo.synthetic import Demo


@dataclass(frozen=True)
class DemoEntry:
    make: Callable[..., Demo]  # takes patients, variables and seed, all optional
    title: str
    summary: str
    companion: str = ""  # another demo, whose files are written beside this one's


DEMOS: dict[str, DemoEntry] = {
    unit.NAME: DemoEntry(
        unit.make,
        "A PD unit's export",
        "A synthetic unit's patients, results and peritonitis: who dies or transfers within a year?",
        renal.NAME,
    ),
    renal.NAME: DemoEntry(
        renal.make,
        "A PD unit's export, from a renal system",
        "A timeline of treatments, admissions, diagnoses and medicines, as they come. Ask about "
        "death, transfer, peritonitis or admission.",
    ),
    cardio.NAME: DemoEntry(
        cardio.make,
        "Cardiovascular events",
        "Synthetic PD patients from 27 centres: who has a cardiovascular event within two years?",
    ),
    peritonitis.NAME: DemoEntry(
        peritonitis.make,
        "Peritonitis and transfer",
        "Synthetic peritonitis episodes: who transfers to haemodialysis within six months?",
    ),
}
