"""Texts that have one value under one convention and another under its rival."""

from dataclasses import dataclass

import numpy as np

from pdrisk.arrays import Bools, Floats


@dataclass(frozen=True)
class Readings:
    """Each text's value under both conventions, or NaN where one cannot have produced it.

    A convention is a bool: True is the decimal point for numbers, and day first for dates.
    """

    if_true: Floats
    if_false: Floats

    @property
    def readable(self) -> Bools:
        return ~(np.isnan(self.if_true) & np.isnan(self.if_false))

    @property
    def ambiguous(self) -> Bools:
        return np.abs(self.if_true - self.if_false) > 0

    @property
    def evidence(self) -> set[bool]:
        """The conventions that some text cannot do without."""
        fits_true, fits_false = ~np.isnan(self.if_true), ~np.isnan(self.if_false)
        needed = {True: fits_true & ~fits_false, False: fits_false & ~fits_true}
        return {convention for convention, texts in needed.items() if texts.any()}

    def pick(self, convention: bool) -> Floats:
        chosen, other = (
            (self.if_true, self.if_false) if convention else (self.if_false, self.if_true)
        )
        return np.where(np.isnan(chosen), other, chosen)

    def convention(self, answer: bool | None, elsewhere: set[bool]) -> bool | None:
        """The column's own evidence comes first, then the user's answer, then other columns'."""
        own = self.evidence
        if len(own) == 1:
            return own.pop()
        if answer is None and not own and len(elsewhere) == 1:
            return next(iter(elsewhere))
        return answer
