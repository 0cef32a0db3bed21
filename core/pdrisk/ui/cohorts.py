"""The stored cohort that this tab is looking at, read and built once."""

from pathlib import Path

import streamlit as st

from pdrisk import api
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.spec import CohortSpec, FileSpec
from pdrisk.demo.synthetic import Demo
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.storage.workspace import Upload
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.read import read_table
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.table import Table
from pdrisk.ui.caches import checked_once
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.selection import select, selection, workspace


def selected_upload() -> Upload | None:
    """The chosen one, or else the newest."""
    stored = {upload.key: upload for upload in workspace().uploads()}
    return stored.get(selection().upload) or next(iter(stored.values()), None)


def sources_of(upload: Upload) -> tuple[Source, Source | None]:
    return _sources(upload.path, upload.digest)


def tables_of(upload: Upload, reading: ReadOptions) -> list[Table]:
    """The patient table, and the episode table if there is one."""
    with st.spinner("Reading the file…"):
        return [read_table(source, reading) for source in sources_of(upload) if source]


def cohort_of(upload: Upload, spec: FileSpec | None = None) -> Cohort:
    """Under its stored answers, unless others are to be tried."""
    spec = spec or upload.spec()
    if not isinstance(spec, CohortSpec):
        raise InputError(
            f"{upload.record().name} has no outcome yet. Confirm what the model should predict."
        )
    table, episodes = sources_of(upload)
    return checked_once(
        (upload.path, upload.digest, spec),
        "Checking the cohort…",
        lambda: api.read_cohort(table, episodes=episodes, spec=spec),
    )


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
    upload = workspace().keep_upload(*demo.sources())
    if not isinstance(upload.spec(), CohortSpec):
        upload.save(demo.spec)
    select(upload=upload.key)
    return upload


@st.cache_resource(max_entries=2, show_spinner=False)
def _sources(path: Path, digest: str) -> tuple[Source, Source | None]:
    return Upload(path).sources()
