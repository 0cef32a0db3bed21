"""Setting up a comparison, or starting a ready-made study."""

from typing import Any

import streamlit as st

from pdrisk import api
from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.plan import DEFAULT_MODELS, MOST_REPEATS, REPEATS, STUDIES, Plan, make_plan
from pdrisk.errors import InputError
from pdrisk.models import MODELS
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.recipe import EFFORTS, OPTIMIZER_TEXTS, why_unsuited
from pdrisk.ui.cohorts import confirmed_cohort
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, lasting, offer, one_of
from pdrisk.wording.comparison import methods

_ACROSS = 3  # studies in a row


def form() -> None:
    cohort = confirmed_cohort()
    api.launcher()
    with card(
        "Which model and optimizer is really better?",
        "All are tested on the same random splits with the same budget. Logistic regression and "
        "random search always take part, as the ones to beat.",
    ):
        models, optimizers = _contenders(cohort)
        effort, repeats, seed = _budget()
        with errors_shown():
            plan = make_plan(cohort, models, optimizers, None, repeats, seed, effort)
            _start_row(plan, cohort)
    with st.container(gap=None):
        st.subheader("Or ask a ready-made question", anchor=False)
        st.caption("Each changes one part of the method, under the choices above.")
    for place, (name, study) in enumerate(STUDIES.items()):
        if place % _ACROSS == 0:
            columns = st.columns(_ACROSS)
        chosen = {} if study.base else {"models": models, "optimizers": optimizers}
        with columns[place % _ACROSS]:
            _study(name, cohort, {"repeats": repeats, "seed": seed, "effort": effort} | chosen)


def _study(name: str, cohort: Cohort, choices: dict[str, Any]) -> None:
    study, plan = STUDIES[name], None
    try:
        plan = make_plan(cohort, study=name, **choices)
        runs = f"Always runs {study.base.title}" if study.base else f"Runs {methods(plan)}"
        about = f"{runs}: {len(plan.places):,} models to tune."
    except InputError as error:
        about = error.message
    text = f"{study.question}\n\n:small[:gray[{in_markdown(about)}]]"
    if offer(study.title, text, "Run", f"study-{name}", disabled=plan is None) and plan:
        with errors_shown():
            _start(plan, cohort)


def _contenders(cohort: Cohort) -> tuple[list[str], list[str]]:
    left, right = st.columns(2)
    models = lasting(left.multiselect)(
        "Models",
        [name for name, family in MODELS.items() if not why_unsuited(family, cohort)],
        DEFAULT_MODELS,
        format_func=lambda name: MODELS[name].title,
        key="compare-models",
        wrap=True,
        placeholder="Choose at least one",
        help=None
        if cohort.schedule.repeats
        else "The LSTM reads episodes, and this cohort has none.",
    )
    optimizers = lasting(right.multiselect)(
        "Optimizers",
        [name for name in OPTIMIZER_TEXTS if name != "random"],
        format_func=lambda name: OPTIMIZER_TEXTS[name].title,
        key="compare-optimizers",
        wrap=True,
        placeholder="Random search only",
        help="An optimizer searches for the settings with which a model does best.",
    )
    return models, optimizers


def _budget() -> tuple[str, int, int]:
    with st.container(horizontal=True, gap="medium"):
        effort = one_of(
            "Effort",
            EFFORTS,
            "compare-effort",
            default="quick",
            format_func=str.capitalize,
            help="How many candidate settings each contender may try on each split.",
        )
        repeats = lasting(st.number_input)(
            "Splits",
            2,
            MOST_REPEATS,
            REPEATS,
            key="compare-repeats",
            width=150,
            help="Each trains on four fifths of the patients and tests on the rest.",
        )
        seed = lasting(st.number_input)(
            "Seed", 0, key="compare-seed", width=150, help="The same seed gives the same results."
        )
    return effort, repeats, seed


def _start_row(plan: Plan, cohort: Cohort) -> None:
    if not st.session_state["compare-models"]:
        raise InputError("Choose at least one model.")
    for reason in plan.skipped:
        st.caption(f":material/block: Left out: {in_markdown(reason)}")
    with st.container(horizontal=True, vertical_alignment="center"):
        clicked = st.button(
            "Start comparing", key="start-comparison", type="primary", icon=":material/play_arrow:"
        )
        st.caption(
            f"{len(plan.names)} contenders × {plan.repeats} splits: {len(plan.places):,} models "
            "to tune. You can stop and resume at any time."
        )
    if clicked:
        _start(plan, cohort)


def _start(plan: Plan, cohort: Cohort) -> None:
    select(comparison=api.start_comparison(cohort, plan).name)
    st.rerun()
