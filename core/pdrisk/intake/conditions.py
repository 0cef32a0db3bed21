"""Diagnoses and medicines as variables: whether a patient has each on the day of a prediction."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.clinical.icd import groups, icd_code
from pdrisk.clinical.lexicon import mentions
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Derivation, Patients, Variable
from pdrisk.cohort.schema import FEWEST_PATIENTS
from pdrisk.record.dated import DatedTable
from pdrisk.record.facts import Facts, moments_of
from pdrisk.record.join import Joined
from pdrisk.record.register import spelled_out
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.lookup import label_key
from pdrisk.tables.table import NO, YES, Column

CHARLSON = "Charlson index"
_FEWEST_PATIENTS, _SMALLEST_SHARE = 10, 0.05  # have it, and as many lack it, or it is no variable
_DOSE = re.compile(r"(?i)[\s,(]+\d[\d.,/]*\s*(?:[mµu]?g|mcg|micro\w+|ml|%|units?|iu|mmol)(?!\w).*")


@dataclass(frozen=True)
class Conditions:
    """A condition's key is its group or category of ICD, or else its name without case or dose."""

    dated: DatedTable

    @cached_property
    def _column(self) -> Column:
        return self.dated.table.columns[str(self.dated.layout.test)].settled()

    def _keys_of(self, text: str) -> list[str]:
        if self.dated.layout.names == "icd" and (code := icd_code(text)):
            return [name for name, group in groups().items() if group.holds(code)] or [code[:3]]
        return [label_key(_DOSE.sub("", text))]

    @cached_property
    def _texts(self) -> dict[str, list[int]]:
        """For each key, the column's texts that are it."""
        found: dict[str, list[int]] = {}
        for place, text in enumerate(self._column.texts):
            for key in self._keys_of(text):
                found.setdefault(key, []).append(place)
        return dict(sorted(found.items()))

    @property
    def keys(self) -> list[str]:
        return list(self._texts)

    def rows(self, key: str) -> Ints:
        named = np.isin(self._column.codes, self._texts.get(key, []))
        return np.flatnonzero(named & self.dated.counted)

    def facts(self, key: str) -> Facts:
        rows = self.rows(key)
        return Facts.of_stretches(self.dated.moments[rows], self.dated.until[rows])

    def has(self, key: str, registered: Ints, patients: Patients) -> Floats:
        moments = moments_of(registered[patients.row], patients.time)
        return self.facts(key).known_at(moments, patients.clock).has

    def title(self, key: str) -> str:
        name = _DOSE.sub("", self._column.texts[self._texts[key][0]])
        if self.dated.layout.names == "icd" and icd_code(name):
            name = key if key in groups() else self._described(key)
        name = name[0].lower() + name[1:] if name[1:2].islower() else name
        return f"On {name}" if self.dated.layout.names == "medicines" else f"Has {name}"

    def _described(self, key: str) -> str:
        """By the words that the table has beside that code for many patients, if it has any."""
        rows = self.rows(key)
        for column in self.dated.table.columns.values():
            named = mentions(column.name, "diagnoses", "description")
            if named and column is not self._column and column.kind in ("category", "text"):
                patients = (
                    pd.Series(self.dated.registered[rows])
                    .groupby(spelled_out(column)[rows])
                    .nunique()
                )
                if (
                    len(rows)
                    and patients.max() >= max(FEWEST_PATIENTS, patients.sum() / 2)
                    and patients.idxmax()
                ):
                    return f"{patients.idxmax()} ({key})"
        return key

    def variables(self, registered: Ints, predictions: Patients) -> Iterator[Variable]:
        """Those that are common enough, and that do not repeat another."""
        patients = len(np.unique(predictions.group))
        fewest, seen = max(_FEWEST_PATIENTS, _SMALLEST_SHARE * patients), set[bytes]()
        rows_each = self._column.counts
        for key in (key for key, texts in self._texts.items() if rows_each[texts].sum() >= fewest):
            has = self.has(key, registered, predictions) > 0
            sides = (len(np.unique(predictions.group[side])) for side in (has, ~has))
            if min(sides) >= fewest and has.tobytes() not in seen:
                seen.add(has.tobytes())
                derivation = Derivation(rule="has", table=self.dated.name, column=key)
                yield Variable(
                    name=self.title(key), kind="category", levels=(NO, YES), derivation=derivation
                )


def conditions_among(tables: Iterable[DatedTable]) -> list[Conditions]:
    return [Conditions(one) for one in tables if one.layout.rows == "conditions"]


def with_charlson(cohort: Cohort, joined: Joined) -> Cohort:
    """As an existing score, from the codes that were known at each prediction. Age adds no points."""
    coded = [one for one in conditions_among(joined.dated) if one.dated.layout.names == "icd"]
    points: dict[str, Floats] = {}
    for name, group in groups().items():
        for conditions in coded:
            has, family = (
                conditions.has(name, joined.registered, cohort.patients),
                group.family or name,
            )
            points[family] = np.maximum(points.get(family, 0), group.weight * has)
    if not points or not np.ptp(index := np.sum(list(points.values()), axis=0)):
        return cohort
    return replace(cohort, comparators={CHARLSON: index} | cohort.comparators)
