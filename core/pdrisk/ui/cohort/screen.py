"""The order of the screen: read the file, confirm its roles, then look at the cohort."""

from collections.abc import Callable

import streamlit as st

from pdrisk.cohort.assemble.rows import is_synthetic
from pdrisk.errors import InputError
from pdrisk.storage.workspace import Upload
from pdrisk.tables.table import Table
from pdrisk.ui.cohort.exploring import (
    correlations_section,
    dependency_section,
    distributions_section,
    table_one_section,
)
from pdrisk.ui.cohort.file import chosen_table, columns_card, file_options, questions
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.cohort.overview import flow_card, headline, known_card, set_aside_card, size_card
from pdrisk.ui.cohort.roles import roles_card
from pdrisk.ui.cohort.values import values_section
from pdrisk.ui.cohorts import cohort_of, tables_of
from pdrisk.ui.messages import SYNTHETIC, show_refusal
from pdrisk.ui.widgets import card, download, section_choice


def show(upload: Upload) -> None:
    answers = upload.answers()
    try:
        tables = [table for table in tables_of(upload, answers.reading) if table is not None]
    except InputError as error:
        show_refusal(error)
        with card("How is the file written?", "Answer here, or correct it and upload it again."):
            file_options(upload, answers.reading, chosen_table(upload))
        return
    if answers.spec is not None:
        try:
            opened = OpenCohort(upload, cohort_of(upload, answers.spec))
        except InputError as error:
            show_refusal(error)
        else:
            _confirmed(opened, tables)
            return
    if is_synthetic(tables[0]):
        st.markdown(SYNTHETIC)
    questions(upload, answers.reading, tables)
    roles_card(upload, tables, None)
    columns_card(upload, answers.reading, tables, None)


def _confirmed(opened: OpenCohort, tables: list[Table]) -> None:
    headline(opened.cohort)
    sections: dict[str, Callable[[OpenCohort], None]] = {
        "Checks": _checks,
        "Values": values_section,
        "Table 1": table_one_section,
        "Distributions": distributions_section,
        "Correlations": correlations_section,
        "Dependency map": dependency_section,
        "File": lambda opened: _file(opened, tables),
        "Outcome and roles": lambda opened: _roles(opened, tables),
    }
    key = f"section-{st.session_state.get('confirmations', 0)}"
    section = section_choice("Section", sections, key, width="stretch")
    sections[section](opened)


def _checks(opened: OpenCohort) -> None:
    left, right = st.columns(2)
    with left:
        flow_card(opened)
        set_aside_card(opened)
    with right:
        known_card(opened)
        size_card(opened.cohort)


def _file(opened: OpenCohort, tables: list[Table]) -> None:
    reading = opened.cohort.spec.reading
    questions(opened.upload, reading, tables)
    columns_card(opened.upload, reading, tables, opened)


def _roles(opened: OpenCohort, tables: list[Table]) -> None:
    roles_card(opened.upload, tables, opened)
    download(
        "Download these answers",
        lambda: opened.cohort.spec.model_dump_json(indent=2, exclude_defaults=True),
        "cohort-spec.json",
        help="A cohort spec, for `pdrisk train FILE --cohort-spec cohort-spec.json`.",
    )
