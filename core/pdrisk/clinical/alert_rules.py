"""The clinic list's rules, from assets/alerts.toml."""

import math
import tomllib
from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, PositiveFloat

from pdrisk.clinical.dictionary import dictionary
from pdrisk.errors import InputError
from pdrisk.support.frozen import Frozen
from pdrisk.support.locations import ASSETS


def _in_dictionary(name: str) -> str:
    if name not in dictionary().concepts:
        raise ValueError(f"the clinical dictionary has no {name!r}")
    return name


TestName = Annotated[str, AfterValidator(_in_dictionary)]


class AlertRule(Frozen):
    days: PositiveFloat
    source: str = "General knowledge"


class Limit(AlertRule):
    test: TestName
    below: float = -math.inf
    above: float = math.inf
    beside: "Limit | None" = None


class Fall(AlertRule):
    test: TestName
    by: PositiveFloat


class Overdue(AlertRule):
    name: str
    tests: tuple[TestName, ...]


class Recent(AlertRule):
    table: Literal["peritonitis", "admission"]


class AlertRules(Frozen):
    limit: tuple[Limit, ...] = ()
    fall: tuple[Fall, ...] = ()
    overdue: tuple[Overdue, ...] = ()
    no_contact: AlertRule | None = None
    recent: tuple[Recent, ...] = ()

    @property
    def measured(self) -> set[str]:
        """The tests whose values matter, and not their dates alone."""
        beside = [one.beside for one in self.limit if one.beside]
        return {one.test for one in (*self.limit, *beside)} | {one.test for one in self.fall}

    @property
    def tests(self) -> set[str]:
        return self.measured | {test for one in self.overdue for test in one.tests}


@cache
def alert_rules() -> AlertRules:
    path = ASSETS / "alerts.toml"
    try:
        return AlertRules.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
    except ValueError as error:
        raise InputError(f"{path} cannot be read: {error}. Correct it.") from error
