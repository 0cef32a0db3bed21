"""The stored cohort that this tab is looking at, read and built once."""

from pathlib import Path

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import History
from pdrisk.demo.synthetic import Demo
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.intake.build import UnknownExclusion, assemble
from pdrisk.intake.propose import propose_tables
from pdrisk.record.export import Export, reading_table
from pdrisk.record.spec import CohortSpec, FileSpec
from pdrisk.storage.workspace import Upload
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.read import read_table
from pdrisk.tables.table import Table
from pdrisk.ui.caches import checked_once
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.selection import select, selection, workspace


def selected_upload() -> Upload | None:
    """The chosen one, or else the newest."""
    stored = {upload.key: upload for upload in workspace().uploads()}
    return stored.get(selection().upload) or next(iter(stored.values()), None)


def export_of(upload: Upload) -> Export:
    return _export(upload.path, upload.digest)


def spec_of(upload: Upload) -> FileSpec:
    """Its stored answers or, before there are any, the tables that its sheets suggest."""
    spec = upload.spec()
    if not isinstance(spec, CohortSpec):
        with st.spinner("Reading the file…"):
            proposed = propose_tables(export_of(upload), spec)
        if proposed != spec:
            upload.save(spec := proposed)
    return spec


def tables_of(upload: Upload, spec: FileSpec) -> dict[str, Table]:
    """The patient table under an empty name, and then the dated tables."""
    export = export_of(upload)
    with st.spinner("Reading the file…"):
        tables = {"": read_table(export.main, export.patient_reading(spec))}
        for name in filter(None, (spec.episodes, *spec.table)):
            with reading_table(name):
                tables[name] = read_table(*export.dated(name, spec))
    return tables


def cohort_of(upload: Upload, spec: FileSpec | None = None) -> Cohort:
    return assembled(upload, spec)[0]


def assembled(upload: Upload, spec: FileSpec | None = None) -> tuple[Cohort, History]:
    """Under its stored answers, unless others are to be tried."""
    spec = spec or upload.spec()
    if not isinstance(spec, CohortSpec):
        raise InputError(
            f"{upload.record().name} has no outcome yet. Confirm what the model should predict."
        )
    export = export_of(upload)
    return checked_once(
        (upload.path, upload.digest, spec),
        "Checking the cohort…",
        lambda: _assembled(export, spec),
    )


def _assembled(export: Export, spec: CohortSpec) -> tuple[Cohort, History]:
    """Here exclusions are chosen and never typed, so one that names nothing has only lapsed."""
    try:
        return assemble(export, spec)
    except UnknownExclusion as error:
        return assemble(export, spec.without({"exclude": error.names}))


def confirmed_cohort() -> Cohort:
    """If there is none to train on, the page ends here."""
    upload = selected_upload()
    if upload is None:
        dead_end("There is no cohort to learn from yet.", "Cohort", "Upload a cohort")
    try:
        return cohort_of(upload)
    except OpenQuestions:
        dead_end("The cohort has a question that needs your answer first.", "Cohort", "Answer it")
    except InputError as error:
        dead_end(in_markdown(error.message), "Cohort", "Open the cohort")


def keep_demo(demo: Demo) -> Upload:
    """Stores and selects it. Answers that the user has given about it stay."""
    upload = workspace().keep_upload(demo.export())
    if not isinstance(upload.spec(), CohortSpec):
        upload.save(demo.export_spec)
    select(upload=upload.key)
    return upload


@st.cache_resource(max_entries=2, show_spinner=False)
def _export(path: Path, digest: str) -> Export:
    return Upload(path).export()
