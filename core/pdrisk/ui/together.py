"""Learning with other units' models: choosing them, and what they added."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import ImportedModel, imported_models
from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.record.spec import CohortSpec
from pdrisk.storage.cohort_file import fingerprint
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_label, in_markdown
from pdrisk.tables.source import Source
from pdrisk.training.risk_model import RiskModel
from pdrisk.ui.caches import held, once
from pdrisk.ui.clicks import following
from pdrisk.ui.cohorts import selected_upload
from pdrisk.ui.messages import errors_shown, show_refusal
from pdrisk.ui.navigation import go_to
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import card, estimate_metric, told_apart, whole_table
from pdrisk.wording import together as words
from pdrisk.wording.risks import outcome_name
from pdrisk.wording.verdict import next_step

TITLE = "Learn with other units' models"
_ABOUT = (
    "Give the model files that other units have sent. They hold no patient. Your own patients "
    "decide how much each one counts, set the level of risk, and test the result."
)
_MEANINGS = {
    "Ours alone": "The model of this unit's patients, without the others.",
    "Theirs alone": "The other units' models as they came. This is an external validation of them.",
    "Together": "The model that this run keeps.",
}


def chosen_models(
    scope: str, why_not: Callable[[str, ImportedModel], str] = lambda *_: ""
) -> dict[str, RiskModel]:
    """Of the imported ones, by name. One that is given here is ticked at once."""
    ticked: set[str] = st.session_state.setdefault(f"ticked-{scope}", set())
    model_uploader("Model files, ending in .pdrisk", scope, ticked.add, several=True)
    imported, chosen = imported_models(), {}
    stems = {key: Path(one.name).stem for key, one in imported.items()}
    for key, name in told_apart(stems, lambda key: key[:4]).items():
        with errors_shown():
            model = held(("model", imported[key].path), imported[key].model)
            reason = why_not(name, imported[key])
            about = f"{outcome_name(model.schema, -1)}, {counted(model.schema.events, 'event')}"
            is_ticked, tick = key in ticked and not reason, partial(_tick, ticked, key)
            box = following(st.checkbox, f"tick-{scope}-{key}", is_ticked, tick)
            if box(f"**{in_label(name)}** · {in_label(about)}", disabled=bool(reason)):
                chosen[name] = model
            if reason:
                st.caption(f":orange[:material/block:] {in_markdown(reason)}")
    return chosen


def _tick(ticked: set[str], key: str, is_ticked: bool) -> None:
    (ticked.add if is_ticked else ticked.discard)(key)


def model_uploader(label: str, scope: str, take: Callable[[str], None], several: bool) -> None:
    """`take` is given each one's key before the page is drawn, so that it is on offer at the top."""
    state = st.session_state
    field = f"models-{scope}-{state.setdefault('imports', 0)}"

    def import_given() -> None:
        state.imports += 1  # which empties the uploader
        for file in state[field] if several else [state[field]]:
            try:
                take(api.import_model(Source(file.name, file.getvalue())).key)
            except InputError as error:
                state.import_refusal = error

    st.file_uploader(label, key=field, accept_multiple_files=several, on_change=import_given)
    if refusal := state.pop("import_refusal", None):
        show_refusal(refusal)


def lenders(cohort: Cohort, known_as: str = "") -> dict[str, RiskModel]:
    """`known_as` is the cohort's fingerprint, if that is at hand."""
    st.caption(_ABOUT)
    known_as = known_as or fingerprint(cohort)

    def why_not(name: str, imported: ImportedModel) -> str:
        return once(
            ("lender", known_as, imported.path, name), partial(_refusal, cohort, name, imported)
        )

    return chosen_models(known_as, why_not)


def _refusal(cohort: Cohort, name: str, imported: ImportedModel) -> str:
    try:
        api.lenders_for(cohort, {name: imported.model()})
    except InputError as error:
        return error.message
    return ""


def again_with_others(run: Run) -> None:
    """For a finished run, whose cohort may have been read with another unit's question."""
    if run.job.kind != "train":
        return
    key, state = f"together-{run.folder.name}", st.session_state
    if state.pop("asked_to_borrow", False):
        state[key] = True
    fold = st.expander(TITLE, icon=":material/diversity_3:", key=key, on_change="rerun")
    if fold.open:
        with fold:
            chosen = lenders(run.at(0).cohort, run.job.fingerprint)
            if st.button("Train again with them", type="primary", disabled=not chosen):
                with errors_shown():
                    watch(api.start_training(run.at(0).cohort, run.job.recipe, chosen))


def next_step_line(evaluation: RunEvaluation) -> None:
    if not (advice := next_step(evaluation)):
        return
    run, upload = evaluation.run, selected_upload()
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.container().markdown(f":material/lightbulb:&ensp;{advice}")
        # A file that was read with another unit's question has none of its own to change.
        is_open = upload and upload.key == run.job.owner and isinstance(upload.spec(), CohortSpec)
        if is_open and not evaluation.sample_size.enough and st.button("Fewer variables"):
            st.session_state.fewer_predictors = True
            go_to("Cohort")
        if st.button("Other units' models"):
            st.session_state.asked_to_borrow = True
            watch(run.folder)


def together_card(run: Run) -> None:
    if not (figures := words.three_figures(run)):
        return
    about = f"AUC on this unit's held-out patients, with 95% intervals. {words.gain(run)}"
    with card("What do the other units' models add?", about):
        for column, (title, auc) in zip(st.columns(3), figures.items(), strict=False):
            with column:
                estimate_metric(title, auc, ".2f", help=_MEANINGS[title])
        if run.job.borrowed:
            with st.expander("Each unit's model", type="compact"):
                whole_table(words.lenders_table(run), "lenders")
