"""Splitting a batch of teams into stacks, and training those side by side."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from pdrisk.arrays import Ints
from pdrisk.models.family import Examples, Member, Team, Trained, Training
from pdrisk.models.stack.loop import Loop
from pdrisk.models.stack.stack import Stack, batch_for
from pdrisk.parallel import side_by_side
from pdrisk.progress import Progress, muted

Build = Callable[[Examples, Sequence[Member], np.random.Generator, Progress], Stack]

MOST_WEIGHTS = 250_000  # in one stack, so that it stays in the cache
STACK_OVERHEAD = 25_000  # weights whose arithmetic costs as much as one more stack's Python
WORTH_A_THREAD = 3_000_000  # weights x rows in a step; below it, threads only fight for the GIL
_light_work = threading.Lock()


def train_stacks(
    build: Build, examples: Examples, teams: Sequence[Team], training: Training
) -> list[list[Trained]]:
    weights = _weights(teams, training.flock)
    first = teams[0][0]
    batch = first.settings["batch"] or batch_for(len(first.fold.training))

    def train(stacked: list[int], training: Training) -> list[list[Trained]]:
        members = [one for team in stacked for _ in range(training.flock) for one in teams[team]]
        is_light = weights[stacked].sum() * batch < WORTH_A_THREAD
        with _light_work if is_light else nullcontext(), _plain_arithmetic():
            stack = build(examples, members, training.rng, training.progress)
            return Loop(stack, [teams[team] for team in stacked], training).run()

    # A heavy batch makes two stacks at least, so that a second core has work.
    halves = weights.sum() * batch > 2 * WORTH_A_THREAD
    most = min(MOST_WEIGHTS, weights.max() * -(-len(teams) // 2)) if halves else MOST_WEIGHTS
    stacks = _split(weights, most)
    shown = [training.progress, *[muted(training.progress)] * (len(stacks) - 1)]
    tasks = [
        partial(train, stacked, replace(training, rng=rng, progress=progress))
        for stacked, rng, progress in zip(
            stacks, training.rng.spawn(len(stacks)), shown, strict=True
        )
    ]
    results: dict[int, list[Trained]] = {}
    for stacked, trained in zip(stacks, side_by_side(tasks, training.jobs), strict=True):
        results.update(zip(stacked, trained, strict=True))
    return [results[team] for team in range(len(teams))]


@contextmanager
def _plain_arithmetic() -> Iterator[None]:
    """One thread, no autograd, and no denormal numbers, which are many times slower."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_flush_denormal(False)


def _weights(teams: Sequence[Team], flock: int) -> Ints:
    """About how many each team has."""
    inputs = np.any([member.scale for team in teams for member in team], axis=0).sum()
    layers = [np.max([member.settings["layers"] for member in team], axis=0) for team in teams]
    each = [sum(a * b for a, b in pairwise([inputs, *sizes])) for sizes in layers]
    return flock * len(teams[0]) * np.array(each)


def _split(weights: Ints, most: int) -> list[list[int]]:
    """Largest first, sharing a stack while padding costs less than another stack would.

    The split depends on the teams alone, never on the number of jobs, so neither do the results.
    """
    largest, *others = np.argsort(-weights, kind="stable").tolist()
    stacks = [[largest]]
    for team in others:
        joined = [*stacks[-1], team]
        padded = weights[joined[0]] * len(joined)
        if padded <= most and padded - weights[joined].sum() <= STACK_OVERHEAD:
            stacks[-1] = joined
        else:
            stacks.append([team])
    return stacks
