"""The true risk of transfer after an episode: an average over simulated futures."""

import numpy as np

from pdrisk.arrays import Floats
from pdrisk.demo.course import OTHER_TRANSFER_RATE, Course, Episodes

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
