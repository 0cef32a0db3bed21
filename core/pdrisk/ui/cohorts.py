"""The stored cohort that this tab is looking at, read and built once."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import streamlit as st

from pdrisk.cohort.assemble.build import build_cohort
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.spec import CohortSpec
from pdrisk.demo.synthetic import Demo
from pdrisk.errors import InputError
from pdrisk.storage.workspace import Upload
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.read import read_table
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.table import Table
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.selection import select, selection

Found = TypeVar("Found")


def selected_upload() -> Upload | None:
    """The chosen one, or else the newest."""
    stored = {upload.key: upload for upload in Upload.stored()}
    return stored.get(selection().upload) or next(iter(stored.values()), None)


def sources_of(upload: Upload) -> tuple[Source, Source | None]:
    return _sources(upload.path)


def tables_of(upload: Upload, reading: ReadOptions) -> tuple[Table, Table | None]:
    """The patient table and the episode table."""
    return _raised(_tables(upload.path, reading.model_dump_json()))


def cohort_of(upload: Upload, spec: CohortSpec | None = None) -> Cohort:
    """Under its confirmed spec, unless another is to be tried."""
    spec = spec or upload.answers().spec
    if spec is None:
        name = upload.answers().name
        raise InputError(f"{name} has no outcome yet. Confirm what the model should predict.")
    return _raised(_cohort(upload.path, spec.model_dump_json()))


def confirmed_cohort() -> Cohort:
    """If there is none to train on, the page ends here."""
    upload = selected_upload()
    if upload is None:
        dead_end("There is no cohort to learn from yet.", "Cohort", "Upload a cohort")
    try:
        return cohort_of(upload)
    except InputError as error:
        dead_end(in_markdown(error), "Cohort", "Open the cohort")


def keep_demo(demo: Demo) -> Upload:
    """Stores it with its own roles confirmed, and selects it."""
    upload = Upload.keep(*demo.sources())
    upload.save(upload.answers().but(spec=demo.spec, reading=demo.spec.reading))
    select(upload=upload.key)
    return upload


# An upload's path is the digest of its bytes.
@st.cache_resource(max_entries=2, show_spinner=False)
def _sources(path: Path) -> tuple[Source, Source | None]:
    return Upload(path).sources()


# A refusal is cached too, as its message, so that a bad file is not read again on every click.
@st.cache_resource(max_entries=3, show_spinner="Reading the file…")
def _tables(path: Path, reading: str) -> tuple[Table, Table | None] | str:
    table, episodes = sources_of(Upload(path))
    answers = ReadOptions.model_validate_json(reading)
    try:
        return read_table(table, answers), read_table(episodes, answers) if episodes else None
    except InputError as error:
        return str(error)


@st.cache_resource(max_entries=3, show_spinner="Checking the cohort…")
def _cohort(path: Path, spec: str) -> Cohort | str:
    answers = CohortSpec.model_validate_json(spec)
    table, episodes = tables_of(Upload(path), answers.reading)
    try:
        return replace(build_cohort(table, answers, episodes), source=path.name)
    except InputError as error:
        return str(error)


def _raised(found: Found | str) -> Found:
    if isinstance(found, str):
        raise InputError(found)
    return found
