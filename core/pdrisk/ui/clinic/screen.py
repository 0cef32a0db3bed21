"""The order of the screen: which export, what it still needs, and then its sections."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pdrisk import api
from pdrisk.api.stored import Upload, stored_uploads
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.intake.unit import Unit
from pdrisk.intake.unit_spec import answers_for_model, with_unit_roles
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, merged
from pdrisk.storage.history import History
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import ReadOptions
from pdrisk.ui.apply.chosen import ChosenModel, chosen_model
from pdrisk.ui.apply.new_file import NewFile, given_files, has_files
from pdrisk.ui.clicks import following
from pdrisk.ui.clinic import export as drafts
from pdrisk.ui.clinic.audit import audit_section
from pdrisk.ui.clinic.checking import checking_section
from pdrisk.ui.clinic.listing import list_section
from pdrisk.ui.clinic.meetings import meetings_section
from pdrisk.ui.clinic.missing_tests import missing_tests
from pdrisk.ui.clinic.models import chosen_models, read_for
from pdrisk.ui.clinic.open_unit import ListModel, OpenUnit, UnitFile
from pdrisk.ui.clinic.roles import roles_card
from pdrisk.ui.cohort.file import answer
from pdrisk.ui.cohorts import selected_upload
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import link
from pdrisk.ui.questions import questions_card
from pdrisk.ui.runs import await_results, selected_run
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, past_date, section_choice, told_apart
from pdrisk.wording.agenda import about_missing_tests

_UNSTORED = "clinic-unstored"  # in the session, while a file that is no stored unit is on screen
_SECTIONS: dict[str, Callable[[OpenUnit], None]] = {
    "Today's list": list_section,
    "Meetings": meetings_section,
    "Audit": audit_section,
    "Is the model still right?": checking_section,
}


def show() -> None:
    top = st.container(horizontal=True, vertical_alignment="center")
    top.title("Who needs attention today?", anchor=False, width="stretch")
    bar = st.container(horizontal=True, vertical_alignment="center")
    sections, tools = bar.container(), bar.container(horizontal=True, width="content")
    asking = st.container()
    with top:
        upload = _chosen_unit()
    with asking:
        opened = _stored(upload, tools) if upload else _unstored(tools)
    if opened:
        offered = [one for one in _SECTIONS if opened.has_meetings or one != "Meetings"]
        with sections:
            section = section_choice("Section", offered, f"clinic-section-{len(offered)}")
        if opened.unit and _SECTIONS[section] is list_section:
            _missing_tests(opened, opened.unit)
        _SECTIONS[section](opened)


def _missing_tests(opened: OpenUnit, unit: Unit) -> None:
    upload = opened.upload
    if upload and opened.is_stored:
        missing_tests(unit, upload.key, partial(api.answer, upload), partial(api.take_back, upload))
    elif draft := drafts.draft_of(upload.key if upload else ""):
        missing_tests(unit, draft.key, lambda one: draft.answer([one]), draft.take_back)
    elif said := about_missing_tests(unit):
        st.markdown(f":orange[:material/warning:] {in_markdown(said)}")


def _chosen_unit() -> Upload | None:
    stored, run = stored_uploads(), selected_run()
    if not stored:
        return None
    # Choosing a run here turns to its unit.
    name, before = run.folder.name if run else "", st.session_state.get("clinic-run")
    st.session_state["clinic-run"] = name
    if before not in (None, name) and run and run.job and run.job.owner in stored:
        select(upload=run.job.owner)
    upload = None if st.session_state.get(_UNSTORED) else selected_upload()
    names = {key: f"Stored: {one.name}" for key, one in stored.items()}
    labels = told_apart(names, lambda key: stored[key].distinction) | {"": "Another file"}

    def change(key: str) -> None:
        st.session_state[_UNSTORED] = not key
        select(**{"upload": key} if key else {})

    field = following(st.selectbox, "clinic-unit", upload.key if upload else "", change, labels)
    field("Unit", labels, label_visibility="collapsed", width=300)
    return upload


def _stored(upload: Upload, tools: DeltaGenerator) -> OpenUnit | None:
    export, spec, unit, refusal = api.stored_export(upload), upload.spec(), None, None
    if not isinstance(spec, CohortSpec) or st.session_state.get("clinic-roles") == upload.key:
        _roles(upload)
        return None
    try:
        with st.spinner("Reading the unit's export…"):
            unit = api.unit_of(export, spec)
    except OpenQuestions as error:
        questions_card(error, upload.key, partial(answer, upload))
        return None
    except InputError as error:
        refusal = error
    if unit and (draft := drafts.draft_of(upload.key)):
        return _next_export(upload, unit, draft, tools)
    with tools:
        models = chosen_models(upload)
        if unit:
            drafts.add_export_button(upload, unit)
    if refusal and not models:
        st.markdown(f"**This cohort gives no clinic list.** {in_markdown(refusal.message)}")
        _roles(upload)
        return None
    settled = api.settled_spec(export, spec) if unit else spec
    in_use = read_for(models, partial(UnitFile.of, upload, export, settled))
    entry = selected_run()
    if entry and entry.job and entry.under_way and entry.job.owner == upload.key:
        await_results(entry, History())  # its risks then join the list
    return OpenUnit(_key(export, spec), unit, in_use, upload, True) if unit or in_use else None


def _key(export: Export, spec: CohortSpec) -> str:
    return f"{export.digest} {spec.model_dump_json()}"


def _roles(upload: Upload) -> None:
    try:
        tables = api.stored_tables(upload)
    except OpenQuestions as error:
        questions_card(error, upload.key, partial(answer, upload))
        return
    about = "This export is stored on this computer, until you delete it on Cohort."
    actions = {"Open the clinic": ":material/check:"}
    pressed, roles = roles_card(upload.spec(), tables, upload.digest, actions, about)
    link("Cohort", "Choose other sheets, or add a table, on Cohort")
    if pressed:
        with errors_shown(), st.spinner("Checking the export…"):
            api.confirm_unit(upload, with_unit_roles(upload.spec(), tables, roles))
            st.session_state.pop("clinic-roles", None)
            st.rerun()


def _next_export(
    upload: Upload, stored: Unit, draft: drafts.Draft, tools: DeltaGenerator
) -> OpenUnit | None:
    looking = draft.wanted == drafts.LOOK
    with tools:
        models = chosen_models(upload) if looking else []
        st.button("Close this file" if looking else "Cancel", on_click=drafts.drop_draft)
        if looking:
            st.button(
                "Keep it…", on_click=setattr, args=(draft, "wanted", ""), icon=":material/save:"
            )
    if (unit := drafts.read_draft(draft)) is None:
        return None
    if not looking:
        drafts.changes_card(upload, stored, draft, unit)
        return None
    assert isinstance(draft.spec, CohortSpec)
    settled = api.settled_spec(draft.export, draft.spec)

    def file_for(chosen: ChosenModel) -> NewFile:
        model = chosen.key[0].name
        earlier = api.model_answers(upload, model, unit.date)
        answers = merged([answers_for_model(settled, chosen.model.schema), *earlier])
        return NewFile(f"{draft.key}-{model}", draft.export, ReadOptions(), answers)

    return OpenUnit(_key(draft.export, settled), unit, read_for(models, file_for), upload)


def _unstored(tools: DeltaGenerator) -> OpenUnit | None:
    if draft := drafts.draft_of(""):
        tools.button("Close this file", on_click=drafts.drop_draft)
        if (unit := drafts.read_draft(draft)) is None:
            return None
        if draft.wanted == drafts.KEEP or tools.button(drafts.KEEP, help=drafts.STORED):
            drafts.keep_first(draft)
        assert isinstance(draft.spec, CohortSpec)
        return OpenUnit(_key(draft.export, draft.spec), unit, [])
    chosen = chosen_model()
    if chosen and chosen.model.schema.horizon and st.toggle("With this model's risks", True):
        return _for_a_model(chosen, tools)
    drafts.first_export_card()
    return None


def _for_a_model(chosen: ChosenModel, tools: DeltaGenerator) -> OpenUnit | None:
    """The model's own answers read it, whatever its layout."""
    if not has_files(chosen.model.schema, "clinic"):
        about = (
            "The same kind of file as the model learned from. It is not stored unless you keep it."
        )
        with card("Drop in the unit's latest export", about):
            given = given_files(chosen, "clinic")
    else:
        with tools.popover("Another export", icon=":material/upload:"), st.container(width=640):
            given = given_files(chosen, "clinic")
            if given and chosen.model.schema.clock.dated:
                hint = "Unless you give it, it is the latest date in the file."
                day = past_date("Date of the export", f"until-{given.key}", help=hint)
                given = replace(given, tables=given.tables | {"followed_until": day})
    clinic = given and given.read(partial(api.read_clinic, chosen.model), also=chosen.key)
    if not (given and clinic):
        return None
    if tools.button(drafts.KEEP, help=drafts.STORED, icon=":material/save:"):
        upload = api.store_cohort(
            given.export, table=list(given.export.files), **dict(given.reading)
        )
        api.choose(upload, "models", [chosen.key[0].name])
        select(upload=upload.key)
        st.session_state.pop(_UNSTORED, None)
        st.rerun()
    key = repr((given.key, given.answers()))
    return OpenUnit(key, clinic.unit, [ListModel(chosen, given, clinic)])
