"""Who is counted, and are there enough events?"""

import streamlit as st

from pdrisk.charts.cohort import flow_chart
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.reading.table import YES
from pdrisk.evaluate.sample_size import TYPICAL_AUC
from pdrisk.phrases import counted, on_lines, percent
from pdrisk.plain_text import in_markdown
from pdrisk.study.advice import sample_size_advice_for
from pdrisk.ui.cohort.shown import Shown
from pdrisk.ui.messages import SYNTHETIC, for_screen
from pdrisk.ui.navigation import go_to
from pdrisk.ui.widgets import card, chart

_FOLLOW_UP = (
    "The horizon is the time within which the event is predicted. A competing event, such as a "
    "transplant, rules the event out. A censored patient was lost from view before the horizon, so "
    "those who stayed in view count a little more in their place."
)


def headline(cohort: Cohort) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"{_aim(cohort)} {SYNTHETIC * cohort.synthetic}", width="stretch")
        if st.button("Train a model", type="primary", icon=":material/arrow_forward:"):
            go_to("Train")
    found, variables = cohort.findings, cohort.patients.variables
    derived = sum(variable.derived for variable in variables)
    row, share = cohort.row_name, cohort.class_shares
    of = f"of {row}s" if cohort.follow_up is None else "after allowing for short follow-up"
    events = "Episodes with the event" if cohort.episodic else "Events"
    if len(share) > 2:
        events = f"Rarest class: {in_markdown(cohort.classes[share.argmin()])}"
    figures = {
        "Patients": (found.patients, f"{counted(len(cohort), row)} counted"),
        events: (found.events, f"{percent(share[1] if len(share) == 2 else share.min())} {of}"),
        "Predictors": (
            len(variables),
            f"{derived} added from dates and history" if derived else "from the file",
        ),
        "Columns set aside": (len(found.set_aside), "not used to predict"),
    }
    for place, (label, (value, detail)) in zip(st.columns(4), figures.items(), strict=True):
        place.metric(label, f"{value:,}", delta_description=detail, border=True)


def _aim(cohort: Cohort) -> str:
    spec = cohort.spec
    outcome = f"**{in_markdown(spec.outcome)}**"
    if spec.event is None:
        return f"To predict: which of the {len(cohort.classes)} values {outcome} takes."
    aim = f"To predict: the risk that {outcome} is **{in_markdown(spec.event)}**"
    if spec.event == YES:
        aim = f"To predict: {outcome}"
    if spec.horizon is None:
        return f"{aim}."
    unit = "days" if cohort.dated else f"(in the unit of {in_markdown(spec.follow_up)})"
    competing = f" Competing: {in_markdown(', '.join(spec.competing))}." * bool(spec.competing)
    return f"{aim} within **{spec.horizon:g}** {unit}.{competing}"


def flow_card(shown: Shown) -> None:
    found = shown.cohort.findings
    with card("Who is counted?", help=_FOLLOW_UP if shown.cohort.follow_up else None):
        chart(shown.once("flow", lambda: flow_chart(found.flow)), "flow")
        for step in found.flow:
            if step.left_out:
                st.caption(f"{step.what}: {on_lines(step.lines, step.rows)}.")
        for note in found.notes:
            st.caption(for_screen(note))


@st.fragment
def size_card(cohort: Cohort) -> None:
    with card(
        "Are there enough events?",
        help="By the three criteria of Riley and others, “Calculating the sample size required for "
        "developing a clinical prediction model”. A number takes one parameter, and a category one "
        "for each level but the first.",
    ):
        advice = st.empty()
        auc = st.slider(
            "Expected AUC",
            0.6,
            0.95,
            TYPICAL_AUC,
            0.01,
            key="expected_auc",
            persist_state="page",
            help="How well you expect the model to tell the outcomes apart: 0.5 is chance and 1 is "
            "perfect. Take it from published models for this outcome.",
        )
        advice.markdown(sample_size_advice_for(cohort, auc))
