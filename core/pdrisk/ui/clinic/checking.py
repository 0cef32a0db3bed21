"""Is the model still right? Its record since its data end, and what can be done about it."""

from datetime import date
from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.charts.clinic import periods_figure
from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.evaluate.monitoring import Monitoring
from pdrisk.intake.matching import TooEarly
from pdrisk.support.plain_text import in_markdown
from pdrisk.support.time_units import as_date
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile
from pdrisk.ui.apply.validate import validate_and_show
from pdrisk.ui.clinic.open_unit import OpenUnit
from pdrisk.ui.evaluation import case_mix_card
from pdrisk.ui.messages import errors_shown, show_refusal
from pdrisk.ui.navigation import dead_end
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import card, chart, one_of, past_date
from pdrisk.wording.clinic import still_right
from pdrisk.wording.risks import within

_LOOKS = {"holds": st.success, "too_early": st.info}


def checking_section(opened: OpenUnit) -> None:
    if not opened.models:
        dead_end("No model is in use, so there is none to check.", "Train", "Train one")
    chosen, given = opened.models[0].chosen, opened.models[0].given
    if opened.models[1:]:
        each = {one.about.key: one for one in opened.models}
        key = one_of(
            "Model",
            each,
            f"clinic-checked-{len(each)}",
            format_func=lambda key: in_markdown(each[key].about.title),
        )
        chosen, given = each[key].chosen, each[key].given
    verdict, questions = st.container(), st.container()
    left, right = st.columns([7, 4])
    # An answer given here, such as an earlier end of follow-up, must not change today's list.
    given = given.serving("checking")
    with verdict:
        after = _data_end(chosen)
        checked = _checked(chosen, given, after) if after else None
    if checked:
        cohort, found = checked
        about = (
            f"{len(cohort):,} predictions made after {after:%d %b %Y}, of the event "
            f"{in_markdown(within(cohort))}. The lines are 95% intervals."
        )
        with left, card("Did as many have the event as it expected?", about):
            chart(periods_figure(found.periods), "periods")
    about = "Each makes a new run, and this model stays as it is." + (
        "" if opened.is_stored else " The export is then stored on this computer."
    )
    with right if checked else left, card("What can be done?", about):
        st.markdown(
            "**Recalibrate** if its risks are too high or too low. It keeps its ranking, its "
            "threshold and its bands."
        )
        too_early = not checked or checked[1].status == "too_early"
        recalibrate = st.button("Recalibrate", icon=":material/tune:", disabled=too_early)
        st.markdown(
            "**Retrain** on the whole export, with the same question, variables and method."
        )
        retrain = st.button("Retrain", icon=":material/model_training:")
    with questions, errors_shown():
        if recalibrate:  # at all of its horizons
            read = partial(api.read_validation_cohort, chosen.whole)
            if later := given.read(read, {"after": after}, also=chosen.key[:1], listed=False):
                validate_and_show(chosen, given, later, recalibrate=True)
        _retrain(chosen, given.serving("retraining"), retrain)
    if checked:
        case_mix_card(chosen.model.schema, checked[0], (given.key, repr(given.answers()), after))


def _data_end(chosen: ChosenModel) -> date | None:
    schema = chosen.model.schema
    if not schema.clock.dated:
        st.info("This model's times are not dates, so its later predictions cannot be told apart.")
        return None
    question = "When did the model's own data end?"
    return as_date(schema.until) if schema.until else past_date(question, "data-end", width=280)


def _checked(chosen: ChosenModel, given: NewFile, after: date) -> tuple[Cohort, Monitoring] | None:
    """Shows the verdict, at the horizon that is chosen."""
    horizon = chosen.model.schema.horizons[chosen.model.place].span
    try:
        check = partial(api.check_model, chosen.whole)
        checked = given.read(check, {"after": after, "horizon": horizon}, also=chosen.key)
    except TooEarly as error:
        st.info(in_markdown(error.message), icon=":material/hourglass_empty:")
        return None
    except InputError as error:
        show_refusal(error)
        return None
    if checked:
        claim, evidence = still_right(checked[1])
        _LOOKS.get(checked[1].status, st.warning)(f"**{claim}**{in_markdown(evidence)}")
    return checked


def _retrain(chosen: ChosenModel, given: NewFile, pressed: bool) -> None:
    """The earlier years may raise questions of their own. It starts once they are answered."""
    waiting = st.session_state.pop("retraining", None) == given.key
    if not (pressed or waiting):
        given.show_answers()
        return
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
