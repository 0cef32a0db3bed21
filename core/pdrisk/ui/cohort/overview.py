"""Who is counted, what was set aside, what else might leak, and whether there are enough events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import streamlit as st

from pdrisk import api
from pdrisk.charts.cohort import flow_chart, timelines_chart
from pdrisk.cohort.audit import Findings, FlowStep
from pdrisk.cohort.cohort import Cohort
from pdrisk.evaluate.sample_size import TYPICAL_AUC
from pdrisk.findings import Answers
from pdrisk.intake.calendar.strands import answered_on
from pdrisk.support.phrases import counted, joined, on_lines, percent
from pdrisk.support.plain_text import in_markdown
from pdrisk.support.time_units import length_of_time
from pdrisk.ui.cohort.open_cohort import OpenCohort
from pdrisk.ui.messages import marked_if_synthetic
from pdrisk.ui.navigation import go_to
from pdrisk.ui.questions import answers_list, show_calendar
from pdrisk.ui.widgets import card, chart, for_readers, lasting, metric_row, some_of
from pdrisk.wording.risks import the_question
from pdrisk.wording.sample_size import sample_size_advice_for

_FOLLOW_UP = (
    "The horizon is the time within which the event is predicted. A competing event, such as a "
    "transplant, rules the event out. A censored patient was lost from view before the horizon, so "
    "those who stayed in view count a little more in their place."
)
_FEW_ROWS = 0.05  # of a table's may go unused without a word above the fold


def headline(cohort: Cohort) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        question = in_markdown(the_question(cohort, cohort.horizons))
        st.container().markdown(marked_if_synthetic(f"**{question}**", cohort.synthetic))
        if st.button("Train a model", type="primary", icon=":material/arrow_forward:"):
            go_to("Train")
    found, variables = cohort.findings, cohort.patients.variables
    derived = sum(variable.derived for variable in variables)
    row, share = cohort.row_name, cohort.class_shares
    of = f"of {row}s" if cohort.follow_up is None else "after allowing for short follow-up"
    events, count = "Events", found.events
    if len(share) > 2:
        events = f"Rarest class: {in_markdown(cohort.classes[share.argmin()])}"
    elif cohort.schedule.repeats:
        events, count, of = "Patients with the event", cohort.patients_by_class[1], f"of {row}s"
    risk = percent(share[1] if len(share) == 2 else share.min())
    origin = f"{derived} added from dates and history" if derived else "from the file"
    figures = {
        "Patients": (f"{found.patients:,}", f"{counted(len(cohort), row)} counted"),
        events: (f"{count:,}", f"{risk} {of}"),
        "Predictors": (f"{len(variables):,}", origin),
        "Columns set aside": (f"{len(found.reasons):,}", "not used to predict"),
    }
    metric_row(figures)
    if len(cohort.horizons) > 1:
        each = [
            f"{percent(cohort.at(length).class_shares[1])} within {length_of_time(length, cohort.clock.unit)} "
            f"({counted(int(cohort.at(length).outcome.sum()), row)})"
            for length in sorted(one.length for one in cohort.horizons)
        ]
        st.markdown(f"**The event followed in** {joined(each)}.")


def flow_card(opened: OpenCohort) -> None:
    found = opened.cohort.findings
    with card("Who is counted?", help=_FOLLOW_UP if opened.cohort.follow_up else None):
        chart(opened.once("flow", lambda: flow_chart(found.flow)), "flow")
        notes = list(map(str, found.notes))
        if edited := sum(cells.count for cells in (*found.blanked, *found.changed)):
            notes.append(f"Blanked or changed: {counted(edited, 'cell')}, listed under Values.")
        lines = _with_lines(found.flow)
        for table in found.tables:
            size = f"{table.name}: {table.steps[0].rows:,} rows of {table.rows}."
            lines.append(" ".join([size, *_with_lines(table.steps[1:])]))
            lost = sum(step.rows for step in table.steps if step.left_out)
            if lost > _FEW_ROWS * table.steps[0].rows:
                notes.append(
                    f"{table.name}: {lost:,} of {table.steps[0].rows:,} rows are not used."
                )
        if notes:
            st.caption("  \n".join(map(in_markdown, notes)))
        if lines:
            with st.expander("Which lines of the file?"):
                st.caption("  \n".join(map(in_markdown, lines)))


def _with_lines(steps: Sequence[FlowStep]) -> list[str]:
    return [f"{step.what}: {on_lines(step.lines, step.rows)}." for step in steps if step.lines]


def calendar_card(opened: OpenCohort) -> None:
    if opened.calendar is None:
        return
    with card(
        "Are the records complete, year by year?",
        "A gap or a sudden step is more often the database's or the laboratory's than the patients'.",
    ):
        show_calendar(opened.calendar, "checks")
        # The others are listed under File.
        windows = [one for *_, one in answered_on(opened.calendar) if "table_options" in one]
        answers_list(windows, "windows", partial(_take_back_window, opened))


def _take_back_window(opened: OpenCohort, answer: Answers) -> None:
    (table,) = answer["table_options"]
    api.change_reading(opened.upload, table, {"from": None})


_TIMELINES = 4


@st.fragment
def timelines_card(opened: OpenCohort) -> None:
    cohort = opened.cohort
    if not (cohort.follow_up and (cohort.schedule.repeats or opened.history.records)):
        return
    with card(
        "What was known when?",
        "Point at a prediction to see what it knew. It uses nothing from a later day.",
    ):
        turn = st.session_state.get("timelines", 0)
        shuffled = np.random.default_rng(turn).permutation(np.unique(cohort.patients.group))
        chart(timelines_chart(cohort, opened.history, shuffled[:_TIMELINES]), "timelines-chart")
        st.button(
            "Other patients",
            icon=":material/shuffle:",
            type="tertiary",
            on_click=lambda: st.session_state.update(timelines=turn + 1),
        )


_RILEY = (
    "By the three criteria of Riley and others, “Calculating the sample size required for "
    "developing a clinical prediction model”. A number takes one parameter, and a category one "
    "for each level but the first."
)


def size_line(opened: OpenCohort) -> None:
    """Before any training, since a predictor that is chosen after seeing results flatters them."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        advice = st.container()
        with st.popover("Expected AUC", type="tertiary"):
            auc = lasting(st.slider)(
                "Expected AUC",
                0.6,
                0.95,
                TYPICAL_AUC,
                0.01,
                key="expected_auc",
                help="How well you expect the model to tell the outcomes apart: 0.5 is chance and "
                "1 is perfect. Take it from published models for this outcome.",
            )
        fewer = st.toggle("Keep fewer predictors", key="fewer_predictors")
    advice.markdown(
        f"**Are there enough events?** {sample_size_advice_for(opened.cohort, auc)}", help=_RILEY
    )
    if fewer:
        every = [variable.name for variable in opened.cohort.patients.variables]
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = (
                "Choose them on clinical grounds, and not by how well they did in these patients"
            )
            names = some_of(label, every, placeholder="The predictors to keep")
            if st.button("Keep only these", disabled=not names):
                del st.session_state.fewer_predictors
                opened.answer({"exclude": [name for name in every if name not in names]})


_PAGE = 6
_MOST_LEVELS = 2


def set_aside_card(opened: OpenCohort) -> None:
    found = opened.cohort.findings
    none = "Nothing: every column but the outcome is a predictor."
    with card("What was set aside?", "" if found.reasons or found.kept else none):
        with _paged([*found.kept, *found.reasons], "aside") as page:
            for name in page:
                _set_aside_row(opened, name)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            names = some_of(
                "Exclude predictors",
                [variable.name for variable in opened.cohort.patients.variables],
                placeholder="Choose any",
            )
            if st.button("Exclude these", disabled=not names):
                opened.answer({"exclude": names})


def _set_aside_row(opened: OpenCohort, name: str) -> None:
    found, spec = opened.cohort.findings, opened.cohort.spec
    reason = in_markdown((found.reasons | found.kept)[name])
    if name in found.kept:
        if _row(name, f":orange-badge[:material/warning: Brought back] {reason}", "Set aside"):
            opened.take_back({"keep": [name]})
    elif name in spec.exclude:
        if _row(name, reason, "Bring back"):
            opened.take_back({"exclude": [name]})
    elif _row(name, reason, "Bring back" if name in found.can_keep else ""):
        opened.answer({"keep": [name]})


def known_card(opened: OpenCohort) -> None:
    with card(
        "Was this known when you would predict?",
        "These say most about the outcome on their own. Exclude any that was recorded afterwards: "
        "it would flatter the model, and no check finds them all.",
        help="AUC is how well the column alone tells the outcomes apart: 0.5 is chance and 1 is "
        "perfect.",
    ):
        suspects = _suspects(opened.cohort.findings)
        with _paged(list(suspects), "known") as page:
            for name in page:
                if _row(name, in_markdown(" ".join(suspects[name])), "Exclude"):
                    opened.answer({"exclude": [name]})


def _suspects(found: Findings) -> dict[str, list[str]]:
    """The strongest columns, then any others that have a level with one outcome."""
    remarks = {one.column: [f"AUC {one.auc:.2f} on its own."] for one in found.strongest}
    for one in found.one_outcome_levels:
        if len(said := remarks.setdefault(one.column, [])) <= _MOST_LEVELS:
            said.append(f"All {one.rows:,} rows where it is “{one.level}” are “{one.outcome}”.")
    return remarks


@contextmanager
def _paged(names: Sequence[str], key: str) -> Iterator[Sequence[str]]:
    """One page of the names. What is drawn for each goes above the page numbers."""
    rows, pages = st.container(), -(-len(names) // _PAGE)
    page = lasting(st.pagination)(pages, key=f"{key}-page-{pages}") if pages > 1 else 1
    with rows:
        yield names[(page - 1) * _PAGE : page * _PAGE]


def _row(name: str, remark: str, action: str) -> bool:
    """Whether its button, if it has one, was clicked. `remark` is Markdown."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            st.markdown(f"**{in_markdown(name)}**")
            st.caption(remark)
        return bool(action) and st.button(for_readers(action, name), key=f"{action}-{name}")
