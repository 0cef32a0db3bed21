"""A synthetic cohort with the truth behind it, and what its makers share."""

import io
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec
from pdrisk.support.arrays import Floats, Ints
from pdrisk.tables.source import Source
from pdrisk.tables.table import YES

PATIENT = "Patient ID"
CENTRE = "Centre"
# A column in every table, so that the label survives a download and an upload.
SYNTHETIC = {"synthetic": YES}


@dataclass(frozen=True)
class Demo:
    name: str
    table: pd.DataFrame  # one row a patient
    episodes: pd.DataFrame | None
    spec: CohortSpec
    true_risk: Floats  # for each row of `episodes` or `table`, or each repeated prediction; or none
    drivers: tuple[str, ...]  # the columns that the true risk depends on, the centre apart
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # dated ones, by name
    later: "Demo | None" = None  # the same unit's export at a later date

    def export(self) -> Export:
        """A workbook if it has dated tables, and otherwise CSV files."""
        if self.tables:
            name = f"{self.name}-{self.spec.followed_until}.xlsx"
            return Export(Source(name, _as_workbook({"Patients": self.table, **self.tables})))
        files = {}
        if self.episodes is not None:
            files["Episodes"] = _as_csv(f"{self.name}-episodes.csv", self.episodes)
        return Export(_as_csv(f"{self.name}.csv", self.table), files)

    @property
    def export_spec(self) -> CohortSpec:
        """With the names that `export` gives its tables."""
        return self.spec.but(episodes=None if self.episodes is None else "Episodes")


def _as_csv(name: str, frame: pd.DataFrame) -> Source:
    file = io.BytesIO()
    plain = csv.WriteOptions(quoting_style="none", quoting_header="none")
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, plain)
    return Source(name, file.getvalue())


def _as_workbook(sheets: dict[str, pd.DataFrame]) -> bytes:
    """The same bytes each time, so that a demo is stored once."""
    import xlsxwriter

    file = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(file, options) as book:
        book.set_properties({"created": datetime(2025, 1, 1)})
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.set_column(0, len(frame.columns), 16)
            for place, (title, column) in enumerate(frame.items()):
                cells = column.astype(object).where(column.notna(), None)
                sheet.write_column(0, place, [title, *cells])
    return file.getvalue()


_CENTRES = [f"Centre {number:02}" for number in range(1, 28)]
_CENTRE_SIZES = np.linspace(4, 1, len(_CENTRES))
# Fixed, evenly spread about zero, and unrelated to size.
_CENTRE_EFFECTS = np.sin(2.4 * np.arange(len(_CENTRES)))


def checked_size(noun: str, asked: int | None, default: int, low: int, high: int) -> int:
    size = default if asked is None else asked
    if not low <= size <= high:
        raise InputError(
            f"This synthetic cohort cannot have {size:,} {noun}. Choose from {low:,} to {high:,}."
        )
    return size


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Choose 0 or more.")
    return np.random.default_rng(seed)


def enrol(count: int, rng: np.random.Generator) -> tuple[dict[str, pd.Series], Floats]:
    """Identifier and centre columns, and how each patient's centre differs, from -1 to 1."""
    centre = rng.choice(len(_CENTRES), count, p=_CENTRE_SIZES / _CENTRE_SIZES.sum())
    identifiers = pd.Series([f"S{number:06}" for number in range(1, count + 1)])
    return {PATIENT: identifiers, CENTRE: labelled(centre, _CENTRES)}, _CENTRE_EFFECTS[centre]


def labelled(codes: Ints, levels: list[str]) -> pd.Series:
    return pd.Series(levels).take(codes).reset_index(drop=True)
