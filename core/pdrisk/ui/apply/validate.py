"""Testing a model on another hospital's cohort. The result is a run like any other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import DIFFERENCE, case_mix
from pdrisk.cohort.matching import match_cohort
from pdrisk.cohort.spec import CohortSpec
from pdrisk.explain.overlap import shared_rows
from pdrisk.explain.wording import outcome_name
from pdrisk.plain_text import in_markdown
from pdrisk.runs.uploads import Upload
from pdrisk.runs.work import validate_now
from pdrisk.ui.apply.chosen import Chosen
from pdrisk.ui.apply.files import Given, given_files
from pdrisk.ui.apply.roles import given_roles
from pdrisk.ui.frame import go_to
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, table

LARGE_DIFFERENCE = 0.5  # standard deviations
_RECALIBRATE = (
    "Shifts and stretches the risks to fit this cohort, and leaves the model's ranking alone. Each "
    "patient is judged by an adjustment that was learned from the other patients."
)


@dataclass(frozen=True)
class Preview:
    cohort: Cohort
    mix: pd.DataFrame  # the largest difference first
    seen_before: int  # rows that the run's own cohort holds too


def validate_section(chosen: Chosen) -> None:
    with card(
        "Does the model hold at another hospital?",
        "Give a cohort that the model has never seen, with what happened to each patient.",
    ):
        if (given := given_files(chosen.model.cohort, "validate")) is None:
            return
        spec = given_roles(given, chosen.model.cohort)
    preview = _preview(given, chosen, spec, given.key, chosen.path, spec.model_dump_json())
    with card("Is this the cohort that you meant?"):
        _counts(preview, chosen)
        recalibrate = st.checkbox("Recalibrate the risks to this hospital", help=_RECALIBRATE)
        if st.button("Validate", type="primary", icon=":material/fact_check:"):
            with st.spinner("Validating"):
                select(run=_validated(chosen, given, preview.cohort, recalibrate))
            go_to("Performance")
        st.caption("The file is then stored on this computer, and the result becomes a run.")
    _case_mix(preview.mix)


@st.cache_resource(max_entries=2, show_spinner="Checking the file against the model")
def _preview(
    _given: Given, _chosen: Chosen, _spec: CohortSpec, key: str, model: Path, roles: str
) -> Preview:
    schema, run = _chosen.model.cohort, _chosen.run
    cohort = match_cohort(
        _given.table, schema, _given.reading, _given.episodes, _given.convert, _spec
    )
    mix = case_mix(schema, cohort.patients).sort_values(DIFFERENCE, key=abs, ascending=False)
    if run is None or run.job.validation == "external":
        return Preview(cohort, mix, 0)
    return Preview(cohort, mix, shared_rows(run.cohort.patients, cohort.patients))


def _counts(preview: Preview, chosen: Chosen) -> None:
    cohort, findings, event = preview.cohort, preview.cohort.findings, chosen.yardstick.event
    outcome = outcome_name(chosen.model.cohort.but(spec=cohort.spec), event, cohort.dated)
    has_event = cohort.outcome == event
    st.markdown(
        f"It has {len(cohort):,} {'episodes' if cohort.episodic else 'patients'}, and "
        f"{has_event.sum():,} with the outcome “{in_markdown(outcome)}”: a risk of "
        f"{np.average(has_event, weights=cohort.weight):.1%}."
    )
    if preview.seen_before:
        st.warning(
            f"{preview.seen_before:,} of these rows are also in the cohort that this model learned "
            "from, which would flatter it. Take them out of the file first.",
            icon=":material/warning:",
        )
    notes = [f"Left out. {step.what}: {step.rows:,}." for step in findings.flow if step.left_out]
    notes += [
        f"Impossible values of {odd.column!r}, counted as missing: {odd.count:,}."
        for odd in findings.blanked
    ]
    for note in (*notes, *findings.notes):
        st.caption(f":material/warning: {in_markdown(note)}")


def _case_mix(mix: pd.DataFrame) -> None:
    large = mix["Variable"][mix[DIFFERENCE].abs() >= LARGE_DIFFERENCE].nunique()
    with card(
        "How do these patients differ from those the model learned from?",
        f"{large or 'None'} of the variables {'differs' if large < 2 else 'differ'} by half a "
        "standard deviation or more. Values are means (standard deviations) or percentages.",
        "The standardised difference is the new mean less the training mean, in standard "
        "deviations. Below 0.1 is negligible, and above 0.5 is large.",
    ):
        share = st.column_config.NumberColumn(format="percent", step=0.01)
        formats = {name: share for name in mix if name.startswith("Missing")}
        formats[DIFFERENCE] = st.column_config.NumberColumn(format="%+.2f")
        table(mix, "case-mix", column_config=formats)


def _validated(chosen: Chosen, given: Given, cohort: Cohort, recalibrate: bool) -> str:
    """The new run's name. The file is stored too, so that deleting it deletes the run."""
    run = validate_now(chosen.model, cohort, recalibrate, None)
    upload = Upload.keep(given.table, given.episodes)
    if (answers := upload.answers()).spec is None:
        upload.save(answers.but(reading=given.reading))
    return run.name
