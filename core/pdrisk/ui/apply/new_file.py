"""Taking a file for a model, with the answers on how it is written."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from pdrisk.cohort.schema import Schema
from pdrisk.scoring.typed import seen_range
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.ui.reading import reading_options
from pdrisk.ui.widgets import table

_CONVERT = (
    "Without your consent, a column that seems to be in another unit is refused. With it, the "
    "column is converted if the factor is known, and each conversion is listed."
)


@dataclass(frozen=True)
class NewFile:
    name: str  # the same for as long as the same files are in the uploaders
    table: Source
    episodes: Source | None
    reading: ReadOptions
    convert: bool
    units: dict[str, str]  # of the columns that the user says are in the model's unit already

    @property
    def key(self) -> str:
        """For caches."""
        return repr((self.name, self.reading, self.convert, self.units))


def given_files(schema: Schema, purpose: str) -> NewFile | None:
    """None until there is a file. Every answer, consent included, is for those files alone."""
    cells = st.columns(1 + schema.episodic)
    file = cells[0].file_uploader("Patients, as CSV or Excel", key=f"{purpose}-table")
    episodes = None
    if schema.episodic:
        label = "Their episodes, unless the first file has a row for each"
        episodes = cells[1].file_uploader(label, key=f"{purpose}-episodes")
    if file is None:
        if st.toggle("Show the columns that the model needs", key=f"{purpose}-columns"):
            table(_needed(schema), "columns-needed")
        return None
    name = f"{file.file_id}-{episodes.file_id if episodes else ''}"
    source = Source(file.name, file.getvalue())
    convert = st.checkbox(
        "Convert other units to the model's", key=f"{name}-convert", help=_CONVERT
    )
    with st.expander("How the file is written"):
        reading = reading_options(source, ReadOptions(), name)
        units = _vouched_for(schema, name)
    second = Source(episodes.name, episodes.getvalue()) if episodes else None
    return NewFile(name, source, second, reading, convert, units)


def _vouched_for(schema: Schema, name: str) -> dict[str, str]:
    units = {v.name: v.unit for v in schema.variables if v.kind == "number" and not v.derived}
    chosen = st.multiselect(
        "Columns that are in the model's unit, however unusual their values look",
        units,
        key=f"{name}-units",
        placeholder="None",
        help="For a column that was refused although you have checked its unit.",
    )
    return {column: units[column] or "as in training" for column in chosen}


def _needed(schema: Schema) -> pd.DataFrame:
    derivations = [variable.derivation for variable in schema.variables if variable.derivation]
    rows = [(schema.spec.patient, "The patient's identifier", "")] * schema.episodic
    if derivations or schema.episodic:
        starts = dict.fromkeys(o.column for o in derivations if o.rule == "elapsed" and o.column)
        rows += [
            (name, "A date or time, as in training", "") for name in (schema.spec.time, *starts)
        ]
    rows += [
        (v.name, ", ".join(v.levels) or seen_range(v, summary), v.unit)
        for v, summary in zip(schema.variables, schema.summaries, strict=True)
        if not v.derived
    ]
    return pd.DataFrame(rows, columns=["Column", "What the model saw", "Unit"])
