"""The order of the screen: read the file, confirm its roles, then look at the cohort."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload
from pdrisk.cohort.assemble import is_synthetic
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.intake.derived import is_pd_start
from pdrisk.intake.outcome import FEWEST_EVENTS
from pdrisk.intake.unit_spec import proposed_roles, with_unit_roles
from pdrisk.record.spec import CohortSpec
from pdrisk.report import panels
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.table import Table
from pdrisk.ui import evaluation
from pdrisk.ui.cohort import exploring, overview
from pdrisk.ui.cohort.conversation import conversation
from pdrisk.ui.cohort.file import answer, answers_card, chosen_table, columns_card, file_options
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.cohort.values import values_section
from pdrisk.ui.cohorts import assembled
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import SYNTHETIC, errors_shown, show_refusal
from pdrisk.ui.navigation import link
from pdrisk.ui.questions import questions_card
from pdrisk.ui.widgets import card, section_choice


def show(upload: Upload) -> None:
    try:
        with st.spinner("Reading the file…"):
            tables = api.stored_tables(upload)
    except InputError as error:
        _not_yet(upload, error)
        with card("How is the file written?", "Answer here, or correct it and upload it again."):
            file_options(upload, chosen_table(upload))
        return
    if isinstance(upload.spec(), CohortSpec):
        try:
            opened = OpenCohort(upload, *assembled(upload))
        except InputError as error:
            if not _too_new(upload, tables):
                _not_yet(upload, error)
        else:
            _confirmed(opened, tables)
            return
    else:
        _too_new(upload, tables)
    if is_synthetic(tables[""]):
        st.markdown(SYNTHETIC)
    conversation(upload, tables, None)
    _file(upload, tables, None)


def _too_new(upload: Upload, tables: dict[str, Table]) -> bool:
    """Says so, if this is a unit that too few have left to learn from."""
    with suppress(InputError):
        spec = upload.spec()
        if not isinstance(spec, CohortSpec):
            roles = proposed_roles(spec, tables)
            if not is_pd_start(roles["time"] or ""):
                return False
            spec = with_unit_roles(spec, tables, roles)
        spells = api.unit_of(api.stored_export(upload), spec).record.spells
        if (left := int((~spells.still_on).sum())) < FEWEST_EVENTS and not spec.next:
            with st.container(border=True):
                st.markdown(
                    f"**{f'Only {left}' if left else 'None'} of these patients "
                    f"{'has' if left < 2 else 'have'} left PD, so a model has too little to learn "
                    "from.** The clinic list and its alerts need no model."
                )
                link("Clinic", "Open this unit on Clinic")
            return True
    return False


def _not_yet(upload: Upload, error: InputError) -> None:
    if isinstance(error, OpenQuestions):
        questions_card(error, upload.key, partial(answer, upload))
    else:
        show_refusal(error)


def _confirmed(opened: OpenCohort, tables: dict[str, Table]) -> None:
    _usual_questions(opened)
    overview.headline(opened.cohort)
    overview.size_line(opened)
    sections: dict[str, Callable[[OpenCohort], None]] = {
        "Checks": _checks,
        "Values": values_section,
        "Table 1": exploring.table_one_section,
        "Distributions": exploring.distributions_section,
        "Correlations": exploring.correlations_section,
        "Dependency map": exploring.dependency_section,
        "File": lambda opened: _file(opened.upload, tables, opened),
        "The question": lambda opened: _roles(opened, tables),
    }
    key = f"section-{st.session_state.get('confirmations', 0)}"
    section = section_choice("Section", sections, key, width="stretch")
    sections[section](opened)


def _usual_questions(opened: OpenCohort) -> None:
    offered, now = api.questions(opened.upload)
    if len(offered) < 2:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "Predict",
            width="content",
            help="Each keeps its own runs. Add another under **The question**.",
        )
        chosen = st.pills(
            "Predict",
            list(offered),
            default=now,
            required=True,
            format_func=in_markdown,
            key=f"usual-{opened.upload.key}-{now}",
            label_visibility="collapsed",
        )
    if chosen != now:
        with errors_shown(), st.spinner("Checking the cohort…"):
            api.choose_question(opened.upload, chosen)
            st.rerun()


def _checks(opened: OpenCohort) -> None:
    left, right = st.columns(2)
    with left:
        overview.flow_card(opened)
    if opened.cohort.follow_up:
        with right:
            evaluation.show(opened.once("incidence", lambda: panels.incidence(opened.cohort)))
    if opened.cohort.follow_up or opened.calendar:
        with st.expander("The calendar of the records, and what was known when"):
            overview.calendar_card(opened)
            overview.timelines_card(opened)
        left, right = st.columns(2)
    with left:
        overview.set_aside_card(opened)
    with right:
        overview.known_card(opened)


def _file(upload: Upload, tables: dict[str, Table], opened: OpenCohort | None) -> None:
    columns_card(upload, tables, opened)
    answers_card(upload)


def _roles(opened: OpenCohort, tables: dict[str, Table]) -> None:
    conversation(opened.upload, tables, opened)
    download(
        "Download these answers",
        lambda: opened.cohort.spec.model_dump_json(indent=2, exclude_defaults=True),
        "cohort-spec.json",
        help="A cohort spec, for `pdrisk train FILE --cohort-spec cohort-spec.json`.",
    )
