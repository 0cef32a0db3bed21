"""The compiled inner loops of `Trees`. Importing numba is slow, so they stand apart."""

import numba
import numpy as np

from pdrisk.support.arrays import Floats, Ints

BLOCK = 64


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def sum_leaves(
    inputs: Floats, roots: Ints, column: Ints, threshold: Floats, children: Ints, value: Floats
) -> Floats:
    """A block of rows descends together, with no branch for the processor to guess wrong."""
    total = np.zeros((len(inputs), value.shape[1]))
    at = np.empty(BLOCK, np.uint32)
    for first in range(0, len(inputs), BLOCK):
        block, sums = inputs[first : first + BLOCK], total[first : first + BLOCK]
        for root in roots:
            at[:] = root
            moving = True
            while moving:
                moving = False
                for row in range(len(block)):
                    node = at[row]
                    child = children[node, np.uint32(block[row, column[node]] > threshold[node])]
                    at[row] = child
                    moving |= children[child, 0] != child
            for output in range(value.shape[1]):
                for row in range(len(block)):
                    sums[row, output] += value[at[row], output]
    return total


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def leaf_changes(
    start: Floats,
    end: Floats,
    turn: Ints,
    steps: int,
    roots: Ints,
    column: Ints,
    threshold: Floats,
    children: Ints,
    value: Floats,
) -> Floats:
    """How the sum of leaves changes at each step of each walk: (walks, steps + 2, outputs).

    A walk stays in one leaf for a whole span of steps, and leaves it only at a split that its two
    ends answer differently. So each tree costs a few descents, however many steps there are.
    """
    changes = np.zeros((len(start), steps + 2, value.shape[1]))
    for root in roots:
        for walk in range(len(start)):
            step = 0
            while step <= steps:
                node, until = root, steps + 1
                while children[node, 0] != node:
                    asked = column[node]
                    turns = turn[walk, asked]
                    before = start[walk, asked] > threshold[node]
                    after = end[walk, asked] > threshold[node]
                    waiting = step < turns
                    until = min(until, turns if waiting & (before != after) else until)
                    node = children[node, np.uint32(before if waiting else after)]
                for output in range(value.shape[1]):
                    changes[walk, step, output] += value[node, output]
                    changes[walk, until, output] -= value[node, output]
                step = until
    return changes
