"""Testing a model on another hospital's cohort. The result is a run like any other."""

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.cohort.spec import CohortSpec
from pdrisk.jobs.work import validate_now
from pdrisk.scoring.matching import match_cohort
from pdrisk.scoring.overlap import with_overlap
from pdrisk.storage.workspace import Upload
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.lookup import find_names, levels_of
from pdrisk.tables.read import read_table
from pdrisk.tables.table import Column
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile, given_files
from pdrisk.ui.caches import Key
from pdrisk.ui.evaluation import case_mix_card
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.navigation import go_to
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card
from pdrisk.wording.risks import outcome_name

_MOST_LEVELS = 30
_LABELS = {
    "follow_up": "End of follow-up",
    "time": "Time of prediction",
    "patient": "Patient identifier",
    "centre": "Centre",
}


def given_roles(given: NewFile, schema: Schema) -> CohortSpec:
    """Each starts as the model's own."""
    spec = schema.roles.but(units=given.units, reading=given.reading)
    columns = _columns(given, given.key)
    roles = [role for role in _LABELS if getattr(spec, role) or role in ("patient", "centre")]
    with st.expander("If this file names its outcome or its columns otherwise"):
        spec = _with_outcome(spec, columns, given.name)
        for role, cell in zip(roles, st.columns(len(roles)), strict=True):
            with cell:
                name = _choice(_LABELS[role], list(columns), getattr(spec, role), given.name)
            spec = spec.but(**{role: name})
    if spec.horizon is not None:
        st.caption(
            f"The horizon is {spec.horizon:g} days if this file has dates. Otherwise it is "
            f"{spec.horizon:g} in the unit of its follow-up column."
        )
    return spec


def _with_outcome(spec: CohortSpec, columns: dict[str, tuple[str, ...]], form: str) -> CohortSpec:
    cells = iter(st.columns(2 if spec.horizon is None else 4))
    with next(cells):
        spec = spec.but(outcome=_choice("Outcome", list(columns), spec.outcome, form))
    found = find_names([spec.outcome], columns)
    levels = columns[found[spec.outcome]] if found else ()
    if spec.event is not None:
        with next(cells):
            spec = spec.but(event=_choice("Event", list(levels), spec.event, form))
    if spec.horizon is None:
        return spec
    options = dict.fromkeys([*spec.competing, *levels])
    competing = next(cells).multiselect(
        "Competing events", options, spec.competing, key=f"{form}-competing"
    )
    horizon = next(cells).number_input(
        "Horizon, in this file's unit",
        value=spec.horizon,
        format="%g",
        key=f"{form}-horizon-{spec.horizon}",
        help="The same length of time as the model's. Change it only if this file counts time in "
        "another unit.",
    )
    return spec.but(competing=tuple(competing), horizon=horizon)


def _choice(label: str, options: list[str], trained: str | None, form: str) -> str | None:
    """The model's own word stays on offer, so that an error can name it if the file lacks it."""
    options = list(dict.fromkeys([*filter(None, [trained]), *options]))
    index = None if trained is None else 0
    return st.selectbox(label, options, index, key=f"{form}-{label}-{trained}", placeholder="None")


@st.cache_resource(max_entries=2, show_spinner="Reading the file")
def _columns(_given: NewFile, key: str) -> dict[str, tuple[str, ...]]:
    """Each column's name, with its values if they are few enough to be an outcome's."""
    tables = [read_table(one, _given.reading) for one in (_given.table, _given.episodes) if one]
    return {name: _levels(column) for table in tables for name, column in table.columns.items()}


def _levels(column: Column) -> tuple[str, ...]:
    return levels_of(column)[1] if len(column.texts) <= _MOST_LEVELS else ()


_RECALIBRATE = (
    "Shifts and stretches the risks to fit this cohort, and leaves the model's ranking alone. Each "
    "patient is judged by an adjustment that was learned from the other patients."
)


def validate_section(chosen: ChosenModel) -> None:
    with card(
        "Does the model hold at another hospital?",
        "Give a cohort that the model has never seen, with what happened to each patient.",
    ):
        if (given := given_files(chosen.model.schema, "validate")) is None:
            return
        spec = given_roles(given, chosen.model.schema)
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
    case_mix_card(chosen.model.schema, cohort, key)


@st.cache_resource(max_entries=2, show_spinner="Checking the file against the model")
def _matched(_given: NewFile, _chosen: ChosenModel, _spec: CohortSpec, key: Key) -> Cohort:
    cohort = match_cohort(
        _given.table, _chosen.model.schema, _spec, _given.episodes, _given.convert
    )
    return with_overlap(cohort, _chosen.run)


def _counts(cohort: Cohort, chosen: ChosenModel) -> None:
    findings, event = cohort.findings, chosen.decision_rule.event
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


def _validated(chosen: ChosenModel, given: NewFile, cohort: Cohort, recalibrate: bool) -> str:
    """The new run's name. The file is stored too, so that deleting it deletes the run."""
    run = validate_now(chosen.model, cohort, recalibrate, None)
    upload = Upload.keep(given.table, given.episodes)
    if (answers := upload.answers()).spec is None:
        upload.save(answers.but(reading=given.reading))
    return run.name
