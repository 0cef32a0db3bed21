"""Testing a model on another hospital's cohort. The result is a run like any other."""

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.matching import match_cohort
from pdrisk.cohort.spec import CohortSpec
from pdrisk.explain.wording import outcome_name
from pdrisk.plain_text import in_markdown
from pdrisk.runs.overlap import with_overlap
from pdrisk.runs.uploads import Upload
from pdrisk.runs.work import validate_now
from pdrisk.ui.apply.chosen import Chosen
from pdrisk.ui.apply.files import Given, given_files
from pdrisk.ui.apply.roles import given_roles
from pdrisk.ui.case_mix import case_mix_card
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.navigation import go_to
from pdrisk.ui.once import Key
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card

_RECALIBRATE = (
    "Shifts and stretches the risks to fit this cohort, and leaves the model's ranking alone. Each "
    "patient is judged by an adjustment that was learned from the other patients."
)


def validate_section(chosen: Chosen) -> None:
    with card(
        "Does the model hold at another hospital?",
        "Give a cohort that the model has never seen, with what happened to each patient.",
    ):
        if (given := given_files(chosen.model.cohort, "validate")) is None:
            return
        spec = given_roles(given, chosen.model.cohort)
    key = given.key, chosen.path, spec.model_dump_json()
    cohort = _matched(given, chosen, spec, key)
    with card("Is this the cohort that you meant?"):
        _counts(cohort, chosen)
        recalibrate = st.checkbox("Recalibrate the risks to this hospital", help=_RECALIBRATE)
        if st.button("Validate", type="primary", icon=":material/fact_check:"):
            with st.spinner("Validating"):
                select(run=_validated(chosen, given, cohort, recalibrate))
            go_to("Performance")
        st.caption("The file is then stored on this computer, and the result becomes a run.")
    case_mix_card(chosen.model.cohort, cohort, key)


@st.cache_resource(max_entries=2, show_spinner="Checking the file against the model")
def _matched(_given: Given, _chosen: Chosen, _spec: CohortSpec, key: Key) -> Cohort:
    cohort = match_cohort(
        _given.table, _chosen.model.cohort, _spec, _given.episodes, _given.convert
    )
    return with_overlap(cohort, _chosen.run)


def _counts(cohort: Cohort, chosen: Chosen) -> None:
    findings, event = cohort.findings, chosen.yardstick.event
    outcome = outcome_name(cohort, event, cohort.dated)
    has_event = cohort.outcome == event
    st.markdown(
        f"It has {len(cohort):,} {'episodes' if cohort.episodic else 'patients'}, and "
        f"{has_event.sum():,} with the outcome “{in_markdown(outcome)}”: a risk of "
        f"{cohort.class_shares[event]:.1%}"
        + (", allowing for short follow-up." if cohort.follow_up else ".")
    )
    if findings.flattery:
        st.warning(findings.flattery, icon=":material/warning:")
    notes = [f"Left out. {step.what}: {step.rows:,}." for step in findings.flow if step.left_out]
    notes += [
        f"Impossible values of {odd.column!r}, counted as missing: {odd.count:,}."
        for odd in findings.blanked
    ]
    for note in (*notes, *findings.notes):
        warn_quietly(note)


def _validated(chosen: Chosen, given: Given, cohort: Cohort, recalibrate: bool) -> str:
    """The new run's name. The file is stored too, so that deleting it deletes the run."""
    run = validate_now(chosen.model, cohort, recalibrate, None)
    upload = Upload.keep(given.table, given.episodes)
    if (answers := upload.answers()).spec is None:
        upload.save(answers.but(reading=given.reading))
    return run.name
