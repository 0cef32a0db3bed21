"""Which counts a shared document must withhold, so that its sums give no small one away."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from pdrisk.evaluate.intervals import SMALLEST_SHOWN
from pdrisk.support.arrays import Bools, Floats

PRECIOUS = 1000  # the worth of a figure that goes only if no others will do
_ALREADY_LOST = 1e-4


def is_few(patients: Floats) -> Bools:
    return (patients > 0) & (patients < SMALLEST_SHOWN)


def withheld(counts: Floats, few: Bools, sums: Floats, worth: Floats) -> Bools:
    """The `few`, and the others that hide them at least loss. A reader knows that `sums @ counts` is 0.

    For each of the few there is another table, alike in all that is shown, in which it is not small.
    """
    hidden, moves = few.copy(), sparse.csr_array(np.hstack([sums, -sums]))
    # A withheld count is seldom 0, so the other table must not rely on that.
    room = np.append(np.full(len(counts), np.inf), np.maximum(counts - 1, 0))
    for cell in np.flatnonzero(few):
        bounds = np.column_stack([np.zeros_like(room), room])
        bounds[cell], bounds[len(counts) + cell] = max(SMALLEST_SHOWN - counts[cell], 1), 0
        loss = np.where(hidden, _ALREADY_LOST, worth * (1 + np.log1p(counts)))
        found = linprog(np.tile(loss, 2), A_eq=moves, b_eq=np.zeros(len(sums)), bounds=bounds)
        hidden |= found.x.reshape(2, -1).sum(axis=0) > _ALREADY_LOST
    return hidden


def withheld_with_totals(counts: Floats, few: Bools, worth: Floats) -> Bools:
    """Of a table whose last row and last column are its totals."""
    down, across = (np.append(np.ones(size - 1), -1) for size in counts.shape)
    sums = np.vstack([np.kron(np.eye(len(down)), across), np.kron(down, np.eye(len(across)))])
    return withheld(counts.ravel(), few.ravel(), sums, worth.ravel()).reshape(counts.shape)


def withheld_of_flow(counts: Floats) -> Bools:
    """Each row has a year's opening, its starts, its leavers of each kind and its closing."""
    cells = np.arange(counts.size).reshape(counts.shape)
    cells[1:, 0] = cells[:-1, -1]  # a year opens as the last one closed
    sums, worth = np.zeros((len(counts), counts.size)), np.ones(counts.shape)
    np.put_along_axis(sums, cells, np.where(np.arange(counts.shape[1]) < 2, 1, -1), axis=1)
    worth[:, 1], worth[:, [0, -1]] = PRECIOUS, 2 * PRECIOUS
    return withheld(counts.ravel(), is_few(counts).ravel(), sums, worth.ravel())[cells]
