"""The checks only give reasons. This alone decides what is set aside."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pdrisk.findings import Finding
from pdrisk.record.spec import CohortSpec


@dataclass
class Resolver:
    """The first reason for a column stands. `keep` overrules any that is not firm."""

    spec: CohortSpec
    set_aside: dict[str, Finding] = field(default_factory=dict)
    kept: dict[str, Finding] = field(default_factory=dict)  # with the reason that was overruled
    can_keep: list[str] = field(default_factory=list)

    def hear(self, reasons: Mapping[str, Finding], firm: bool = False) -> None:
        for column, why in reasons.items():
            self.allows(column, why, firm)

    def allows(self, column: str, why: Finding | None, firm: bool = False, shown: str = "") -> bool:
        """`shown` tells a dated table's column from the patients' own of that name."""
        shown = shown or column
        if why is None or shown in self.set_aside:
            return shown not in self.set_aside
        if column in self.spec.keep and not firm:
            self.kept.setdefault(shown, why)
            return True
        self.set_aside[shown] = why
        if not firm and column not in self.spec.exclude:
            self.can_keep.append(column)
        return False

    def undoubted(self, columns: Iterable[str]) -> list[str]:
        return [name for name in columns if name not in self.set_aside and name not in self.kept]
