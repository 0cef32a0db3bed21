"""Is the model still right? Its record since its data end, and what can be done about it."""

from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.charts.clinic import periods_figure
from pdrisk.clinic.current import Clinic
from pdrisk.intake.matching import TooEarly
from pdrisk.support.plain_text import in_markdown
from pdrisk.support.time_units import as_date
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile
from pdrisk.ui.apply.validate import validate_and_show
from pdrisk.ui.evaluation import case_mix_card
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import card, chart, past_date
from pdrisk.wording.clinic import still_right
from pdrisk.wording.risks import within

_LOOKS = {"holds": st.success, "too_early": st.info}


def checking_section(chosen: ChosenModel, given: NewFile, clinic: Clinic) -> None:
    schema = chosen.model.schema
    if not schema.clock.dated:
        dead_end(
            "This model's times are not dates, so its later predictions cannot be told apart.",
            "Apply",
            "Validate it on another cohort",
        )
    question = "When did the model's own data end?"
    after = as_date(schema.until) if schema.until else past_date(question, "data-end", width=280)
    if after is None:
        return
    # An answer given here, such as an earlier end of follow-up, must not change today's list.
    given = given.serving("checking")
    try:
        check = partial(api.check_model, chosen.whole)
        checked = given.read(check, {"after": after}, also=chosen.key[:1])
    except TooEarly as error:
        st.info(in_markdown(error.message), icon=":material/hourglass_empty:")
        return
    if checked is None:
        return
    cohort, found = checked
    claim, evidence = still_right(found)
    _LOOKS.get(found.status, st.warning)(f"**{claim}**{in_markdown(evidence)}")
    questions = st.container()
    left, right = st.columns([7, 4])
    about = (
        f"{len(cohort):,} predictions made after {after:%d %b %Y}, of the event "
        f"{in_markdown(within(cohort))}. The lines are 95% intervals."
    )
    with left, card("Did as many have the event as it expected?", about):
        chart(periods_figure(found.periods), "periods")
    about = "Each makes a new run. This model stays as it is, and the export is then stored on this computer."
    with right, card("What can be done?", about):
        st.markdown(
            "**Recalibrate** if its risks are too high or too low. It keeps its ranking, its "
            "threshold and its bands."
        )
        if st.button("Recalibrate", icon=":material/tune:", disabled=found.status == "too_early"):
            validate_and_show(chosen, given, cohort, recalibrate=True)
        st.markdown(
            "**Retrain** on the whole export, with the same question, variables and method."
        )
        pressed = st.button("Retrain", icon=":material/model_training:")
    with questions:
        _retrain(chosen, given.serving("retraining"), pressed)
    case_mix_card(schema, cohort, (given.key, repr(given.answers()), after))


def _retrain(chosen: ChosenModel, given: NewFile, pressed: bool) -> None:
    """The earlier years may raise questions of their own. It starts once they are answered."""
    waiting = st.session_state.pop("retraining", None) == given.key
    if not (pressed or waiting):
        given.show_answers()
        return
    with errors_shown():
        everyone = given.read(partial(api.cohort_to_retrain, chosen.whole), also=chosen.key[:1])
        if everyone is None:
            st.session_state.retraining = given.key
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption("Retraining starts once this is answered.", width="content")
                st.button("Cancel", on_click=st.session_state.pop, args=("retraining", None))
            return
        folder = api.start_training(everyone, chosen.model.recipe)
        given.store(folder)
        watch(folder)
