"""What happens to a synthetic patient between episodes, and the true risk of transfer that follows.

After each episode PD either fails, and the patient transfers within six months, or goes on until
the next episode. Death and transplant may come first. Nothing here is hidden from the tables.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.time_units import DAYS_IN

YEAR = DAYS_IN["years"]
MOST_EPISODES = 20
OTHER_TRANSFER_RATE = 0.03 / YEAR  # for causes other than peritonitis
RELAPSE_DAYS = 60


class Organism(NamedTuple):
    name: str
    share: float
    effect: float  # on the log-odds that PD fails
    scars: bool = False  # harms the membrane, so that every later episode is more dangerous


ORGANISMS = (
    Organism("Coagulase-negative staphylococcus", 0.26, -1.2),
    Organism("Streptococcus", 0.14, -0.8),
    Organism("Staphylococcus aureus", 0.12, 0.9),
    Organism("Enterococcus", 0.05, 0.4),
    Organism("Escherichia coli", 0.085, 0.4),
    Organism("Klebsiella", 0.04, 0.9),
    Organism("Pseudomonas", 0.075, 1.8, scars=True),
    Organism("Polymicrobial", 0.09, 1.7),
    Organism("Fungal", 0.03, 3.8, scars=True),
    Organism("Culture-negative", 0.11, -0.8),
)
_, _SHARES, _EFFECTS, _SCARS = (np.array(field) for field in zip(*ORGANISMS, strict=True))


class Episodes(NamedTuple):
    """Some episodes, each with all that its patient's past still matters for."""

    patient: Ints
    day: Floats  # since the start of PD
    number: Ints  # 1 for a patient's first
    organism: Ints
    severity: Floats  # a standard score
    albumin: Floats
    exit_site: Bools
    relapse: Bools  # the last episode's organism, back within `RELAPSE_DAYS`
    scarred: Bools  # by an earlier episode
    worsening: Floats  # the rises in severity, each halved by every episode since

    def take(self, rows: Ints | Bools) -> "Episodes":
        return Episodes._make(np.asarray(field)[rows] for field in self)


@dataclass(frozen=True)
class Course:
    """The arrays hold one value for each patient."""

    vulnerability: Floats  # added to the log-odds that PD fails
    death_rate: Floats
    transplant_rate: Floats
    rng: np.random.Generator

    def first(self) -> Episodes:
        count = len(self.vulnerability)
        never = np.zeros(count, dtype=bool)
        return Episodes(
            patient=np.arange(count),
            day=np.ceil(self.rng.gamma(2, 1.5 * YEAR, count)),
            number=np.ones(count, dtype=int),
            organism=self._organisms(count),
            severity=self._severities(np.zeros(count)),
            albumin=self._albumins(np.full(count, 32.0)),
            exit_site=self.rng.random(count) < 0.15,
            relapse=never,
            scarred=never,
            worsening=np.zeros(count),
        )

    def following(self, last: Episodes, wait: Floats) -> Episodes:
        count, soon = len(wait), wait <= RELAPSE_DAYS
        persists = self.rng.random(count) < np.where(soon, 0.55, 0.1)
        organism = np.where(persists, last.organism, self._organisms(count))
        severity = self._severities(last.severity)
        return Episodes(
            patient=last.patient,
            day=last.day + wait,
            number=last.number + 1,
            organism=organism,
            severity=severity,
            albumin=self._albumins(last.albumin),
            exit_site=self.rng.random(count) < 0.15,
            relapse=soon & (organism == last.organism),
            scarred=last.scarred | _SCARS[last.organism],
            worsening=last.worsening / 2 + severity - last.severity,
        )

    def failure_chance(self, episodes: Episodes) -> Floats:
        return expit(
            -4.0
            + self.vulnerability[episodes.patient]
            + _EFFECTS[episodes.organism]
            + 1.0 * episodes.severity
            + 0.18 * (32 - episodes.albumin)
            + 1.2 * episodes.exit_site
            + 2.0 * episodes.relapse
            + 3.2 * episodes.scarred
            + 1.7 * episodes.worsening
        )

    def failure_delay(self, count: int) -> Floats:
        return np.ceil(5 + 170 * self.rng.random(count) ** 2)

    def wait(self, episodes: Episodes, quantile: Floats) -> Floats:
        """Days to the next episode, if PD lasts: the lowest quantiles are early recurrences."""
        early = 0.1
        rate = 0.23 * episodes.number / YEAR
        late = -np.log((1 - quantile) / (1 - early)) / rate
        days = np.ceil(14 + np.where(quantile < early, 40 * quantile / early, late))
        return np.where(episodes.number < MOST_EPISODES, days, np.inf)

    def _organisms(self, count: int) -> Ints:
        return self.rng.choice(len(ORGANISMS), count, p=_SHARES)

    def _severities(self, last: Floats) -> Floats:
        return self.rng.normal(0.3 * last, 0.95).clip(-3, 3)

    def _albumins(self, last: Floats) -> Floats:
        return self.rng.normal(0.6 * last + 12.4, 4).clip(14, 48).round()


FUTURES = 64


def transfer_risk(course: Course, episodes: Episodes, horizon: int) -> Floats:
    """Allows for later episodes, death and transplant.

    The futures spread evenly over the wait for the next episode, which steadies their mean.
    """
    count = len(episodes.day)
    total = np.zeros(count)
    for future in range(FUTURES):
        quantile = (future + course.rng.random(count)) / FUTURES
        total += _one_future(course, episodes, np.full(count, float(horizon)), quantile)
    return total / FUTURES


def _one_future(course: Course, episodes: Episodes, days_left: Floats, quantile: Floats) -> Floats:
    """The chance of transfer in `days_left`, with the dates drawn but no ending left to chance."""
    competing = course.death_rate[episodes.patient] + course.transplant_rate[episodes.patient]
    delay = course.failure_delay(len(days_left))
    if_failing = (delay <= days_left) * np.exp(-competing * delay)

    wait, leaving = course.wait(episodes, quantile), competing + OTHER_TRANSFER_RATE
    staying = np.exp(-leaving * np.minimum(wait, days_left))
    if_not = (1 - staying) * OTHER_TRANSFER_RATE / leaving
    again = np.flatnonzero(wait < days_left)
    if len(again):
        later = course.following(episodes.take(again), wait[again])
        if_not[again] += staying[again] * _one_future(
            course, later, (days_left - wait)[again], course.rng.random(len(again))
        )
    failing = course.failure_chance(episodes)
    return failing * if_failing + (1 - failing) * if_not
