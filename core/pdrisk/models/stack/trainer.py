"""Splitting a batch of teams into stacks, and training those side by side."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from pdrisk.models.family import Examples, Member, Team, Trained, Training
from pdrisk.models.stack.loop import Loop
from pdrisk.models.stack.stack import Stack
from pdrisk.parallel import side_by_side
from pdrisk.progress import Progress, muted

Build = Callable[[Examples, Sequence[Member], np.random.Generator, Progress], Stack]

MOST_WEIGHTS = 250_000  # in one stack: it stays in the cache, and big batches use every core
STACK_OVERHEAD = 25_000  # weights whose arithmetic costs as much as one more stack's Python


def train_stacks(
    build: Build, examples: Examples, teams: Sequence[Team], training: Training
) -> list[list[Trained]]:
    def train(stacked: list[int], training: Training) -> list[list[Trained]]:
        # Both settings belong to the thread. Denormal numbers are many times slower.
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            members = [
                one for team in stacked for _ in range(training.flock) for one in teams[team]
            ]
            with torch.no_grad():
                stack = build(examples, members, training.rng, training.progress)
                return Loop(stack, [teams[team] for team in stacked], training).run()
        finally:
            torch.set_flush_denormal(False)

    read = np.any([member.scale for team in teams for member in team], axis=0)
    stacks = _split(teams, int(read.sum()), training.flock)
    tasks = [
        partial(
            train,
            stacked,
            replace(
                training, rng=rng, progress=muted(training.progress) if place else training.progress
            ),
        )
        for place, (stacked, rng) in enumerate(
            zip(stacks, training.rng.spawn(len(stacks)), strict=True)
        )
    ]
    results: dict[int, list[Trained]] = {}
    for stacked, trained in zip(stacks, side_by_side(tasks, training.jobs), strict=True):
        results.update(zip(stacked, trained, strict=True))
    return [results[team] for team in range(len(teams))]


def _split(teams: Sequence[Team], inputs: int, flock: int) -> list[list[int]]:
    """Largest first, sharing a stack while padding costs less than another stack would.

    The split depends on the teams alone, never on the number of jobs, so neither do the results.
    """
    layers = [np.max([member.settings["layers"] for member in team], axis=0) for team in teams]
    members = flock * len(teams[0])
    weights = [members * sum(a * b for a, b in pairwise([inputs, *sizes])) for sizes in layers]
    stacks: list[list[int]] = []
    for team in sorted(range(len(teams)), key=lambda team: (len(layers[team]), -weights[team])):
        stack = stacks[-1] if stacks else []
        padded = weights[stack[0]] * (len(stack) + 1) if stack else 0
        if (
            stack
            and len(layers[stack[0]]) == len(layers[team])
            and padded <= MOST_WEIGHTS
            and padded - sum(weights[one] for one in [*stack, team]) <= STACK_OVERHEAD
        ):
            stack.append(team)
        else:
            stacks.append([team])
    return stacks
