"""A synthetic cohort, with the truth behind it."""

import io
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pdrisk.arrays import Floats
from pdrisk.cohort.reading.source import Source
from pdrisk.cohort.reading.table import YES
from pdrisk.cohort.spec import CohortSpec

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
    true_risk: Floats  # for each row of `episodes`, or of `table` where there are none
    drivers: tuple[str, ...]  # the columns that the true risk depends on, the centre apart
    groups: tuple[tuple[str, ...], ...] = ()  # columns that were made to go together

    def sources(self) -> tuple[Source, Source | None]:
        """The patient table and the episode table, as CSV files."""
        patients = _as_csv(f"{self.name}.csv", self.table)
        if self.episodes is None:
            return patients, None
        return patients, _as_csv(f"{self.name}-episodes.csv", self.episodes)


def _as_csv(name: str, frame: pd.DataFrame) -> Source:
    file = io.BytesIO()
    plain = csv.WriteOptions(quoting_style="none", quoting_header="none")
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, plain)
    return Source(name, file.getvalue())
