"""An export that is not stored yet: a unit's first or its next, checked, and then kept or looked at."""

from dataclasses import dataclass, field
from datetime import date
from uuid import uuid4

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload
from pdrisk.clinic.next_export import ExportChanges
from pdrisk.demo import renal, unit
from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions
from pdrisk.intake.unit import Unit
from pdrisk.intake.unit_spec import on_sheet, with_every_sheet, with_unit_roles
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, FileSpec, merged
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.source import Source
from pdrisk.ui.clicks import following, key_while
from pdrisk.ui.clinic.roles import roles_card
from pdrisk.ui.messages import errors_shown, show_refusal
from pdrisk.ui.questions import questions_card
from pdrisk.ui.runs import forget
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, metric_row
from pdrisk.wording.agenda import changes, short_day
from pdrisk.wording.findings import file_notes

KEEP, LOOK = "Keep it as my unit", "Only look at it"
STORED = "Keeping it stores the whole file on this computer, until you delete it on Cohort."
_MOST_NAMED = 40
_DEMOS = {unit.SPEC.outcome: unit.make, renal.SPEC.outcome: renal.make}


@dataclass
class Draft:
    """It is in this tab's memory alone."""

    export: Export
    spec: FileSpec
    owner: str = ""  # the key of the stored unit whose next export it is
    wanted: str = ""  # `KEEP` or `LOOK`, once that is said
    key: str = field(default_factory=lambda: uuid4().hex)

    def answer(self, each: list[Answers]) -> None:
        self.spec = self.spec.answered(merged(each))

    def take_back(self, answers: Answers) -> None:
        self.spec = self.spec.without(answers)


def draft_of(owner: str) -> Draft | None:
    draft: Draft | None = st.session_state.get("clinic-draft")
    return draft if draft and draft.owner == owner else None


def drop_draft() -> None:
    st.session_state.pop("clinic-draft", None)


def first_export_card() -> None:
    with card(
        "Drop in your unit's export",
        "Excel or CSV, with a row for each patient and the date on which they began PD. Sheets of "
        "results and peritonitis give alerts. It needs no model, and no past patients.",
    ):
        field = f"first-export-{st.session_state.get('uploads', 0)}"
        if file := st.file_uploader("The export", key=field):
            _begin(Draft(Export(Source(file.name, file.getvalue())), FileSpec()))
        st.caption(
            "Nothing is stored unless you choose to keep it. Several files are given on Cohort."
        )


def add_export_button(upload: Upload, stored: Unit) -> None:
    key = f"{upload.key}-{st.session_state.get('uploads', 0)}"
    with st.popover("Add this month's export", icon=":material/upload:", key=f"add-{key}"):
        st.caption(
            "It is checked against the stored one. Nothing changes until you keep it.", width=480
        )
        several = bool(upload.record().files)
        if several:
            with st.form(f"next-files-{key}", border=False):
                files = st.file_uploader("Its files", key=f"next-{key}", accept_multiple_files=True)
                files = files if st.form_submit_button("Check them", type="primary") else []
        else:
            files = list(filter(None, [st.file_uploader("Its file", key=f"next-{key}")]))
        sources = [Source(one.name, one.getvalue()) for one in files]
        is_demo = stored.synthetic and stored.spec.outcome in _DEMOS
        if is_demo and st.button("Use the demo's export of two years later"):
            sources = [_demo_export(stored.spec.outcome)]
        if sources:
            with errors_shown(), st.spinner("Reading it…"):
                _begin(Draft(*api.next_export(upload, sources), upload.key))


def _demo_export(outcome: str) -> Source:
    with st.spinner("Making the synthetic unit's later export"):
        later = _DEMOS[outcome]().later
        assert later
        return later.export().main


def _begin(draft: Draft) -> None:
    """The file leaves its uploader, so that it cannot come back."""
    st.session_state["clinic-draft"] = draft
    st.session_state.uploads = st.session_state.get("uploads", 0) + 1
    st.rerun()


def read_draft(draft: Draft) -> Unit | None:
    """None while something is being asked."""
    try:
        if isinstance(draft.spec, CohortSpec):
            with st.spinner("Checking the export…"):
                return api.unit_of(draft.export, draft.spec)
    except OpenQuestions as error:
        questions_card(error, draft.key, draft.answer)
        return None
    except InputError as error:
        show_refusal(error)
    sheets, spec = st.container(), draft.spec
    try:
        with st.spinner("Reading the file…"):
            spec, tables = api.unit_tables(draft.export, draft.spec)
    except OpenQuestions as error:
        questions_card(error, draft.key, draft.answer)
        return None
    except InputError as error:
        if not draft.owner:  # or it has just been shown
            show_refusal(error)
        return None
    finally:
        if not draft.owner:
            with sheets:
                _sheet_field(draft, spec.reading.sheet)
    actions = {KEEP: ":material/save:", LOOK: ":material/visibility:"}
    pressed, roles = roles_card(
        spec,
        tables,
        f"{draft.key}-{spec.reading.sheet}",
        {"Check it again": ":material/check:"} if draft.owner else actions,
        "" if draft.owner else STORED,
    )
    if pressed:
        with errors_shown():
            chosen = with_unit_roles(spec, tables, roles)
            # Which sheets are about the patients depends on the identifier.
            draft.spec = chosen if draft.owner else with_every_sheet(draft.export, chosen)
            draft.wanted = pressed if pressed in actions else ""
            st.rerun()
    return None


def _sheet_field(draft: Draft, sheet: str | None) -> None:
    def choose(name: str) -> None:
        draft.spec = on_sheet(draft.export, name)

    if len(sheets := draft.export.sheets) > 1:
        field = following(st.selectbox, f"unit-sheet-{draft.key}", sheet, choose)
        field("The sheet that lists the patients", sheets, 0 if sheet else None, width=320)


def keep_first(draft: Draft) -> None:
    assert isinstance(draft.spec, CohortSpec)
    select(upload=api.keep_unit(draft.export, draft.spec).key)
    st.session_state.pop("clinic-unstored", None)
    drop_draft()
    st.rerun()


def changes_card(upload: Upload, before: Unit, draft: Draft, after: Unit) -> None:
    spec = draft.spec
    assert isinstance(spec, CohortSpec)
    found = ExportChanges(before, after)
    agenda, name = found.agenda, in_markdown(draft.export.main.name)
    with card(
        f"What has changed since {short_day(before.date)}?",
        f"{name} has been read, and is not stored yet.",
    ):
        metric_row(
            {
                "On PD": (
                    f"{len(agenda.patients):,}",
                    f"{len(before.on_pd(before.today)):,} before",
                ),
                "Joined": (f"{agenda.table['joined'].sum():,}", "new, or back on PD"),
                "Left": (f"{len(agenda.left):,}", "since then"),
                "Off PD for now": (f"{len(agenda.off_pd):,}", "who may yet return"),
            }
        )
        said = changes(agenda, _MOST_NAMED)
        added = [
            f"{table} {rows - earlier:,}"
            for table, _, rows, earlier in found.tables.itertuples(index=False)
        ]
        said |= {"New rows": ", ".join(added)} if added else {}
        renamed = [f"{sheet} is read as {table}" for table, sheet in found.renamed.items()]
        said |= {"Renamed sheets": ", ".join(renamed)} if renamed else {}
        lines = (
            f"**{lead}:** {in_markdown(text)}"
            for lead, text in said.items()
            if lead != "New alerts"
        )
        st.markdown("  \n".join(lines))
        if notes := [
            one for one in file_notes(after.findings) if one not in file_notes(before.findings)
        ]:
            with st.expander(f"Notes on how it was read ({len(notes)})", type="compact"):
                st.caption("  \n".join(map(in_markdown, notes)))
        _keep_or_look(upload, draft, spec, found)


def _keep_or_look(upload: Upload, draft: Draft, spec: CohortSpec, found: ExportChanges) -> None:
    stored = api.stored_export(upload)
    doubts = list(map(str, found.losses))
    doubts += [
        f"No newer {one.name} was given, so the stored one stays."
        for one in (draft.export.main, *draft.export.files.values())
        if any(one is old for old in (stored.main, *stored.files.values()))
    ]
    if doubts:
        st.warning(in_markdown(" ".join(doubts)), icon=":material/warning:")
    if (
        found.after.date > found.before.date
        and found.before.date not in api.meetings(upload).days()
    ):
        st.info(
            f"No meeting was saved for {short_day(found.before.date)}. To set the next list against "
            "that one, cancel, and save it first."
        )
    field = following(
        st.date_input,
        f"draft-date-{draft.key}",
        found.after.date,
        lambda day: draft.answer([{"followed_until": day}]),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        field(
            "Date of the export",
            min_value=date(1970, 1, 1),
            max_value=date.max,
            help="It is taken from the latest dates in the file. Nothing later counts.",
            format="YYYY-MM-DD",
            width=170,
        )
        label = "Replace the stored export all the same" if found.losses else "Keep it"
        keep = st.button(
            label,
            key_while("keep-export", (upload.digest, doubts)),  # a new loss must be seen first
            type="secondary" if found.losses else "primary",
            icon=":material/save:",
        )
        only_look = st.button(LOOK, icon=":material/visibility:")
    st.caption(
        "Keeping it replaces the stored file on this computer. Your answers, runs and meetings stay."
    )
    if only_look:
        draft.wanted = LOOK
        st.rerun()
    if keep:
        with errors_shown(), st.spinner("Storing it…"):
            api.keep_export(upload, draft.export, spec)
            drop_draft()
            forget()
            st.rerun()
