"""Setting up a run on the selected cohort."""

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.models import MODELS
from pdrisk.parallel import default_jobs
from pdrisk.study.estimate import expected_seconds
from pdrisk.study.recipe import EFFORTS, OPTIMIZER_TEXTS, Recipe, optimizers_for
from pdrisk.ui.cohorts import confirmed_cohort
from pdrisk.ui.messages import cohort_line, errors_shown
from pdrisk.ui.train.advanced import advanced
from pdrisk.ui.train.draft import bound, draft, set_draft
from pdrisk.ui.train.presets import preset_cards
from pdrisk.ui.train.sections import train_and_watch
from pdrisk.ui.train.words import duration
from pdrisk.ui.widgets import download


def form() -> None:
    cohort = confirmed_cohort()
    st.caption(cohort_line(cohort))
    methods, choices = st.columns([8, 5], gap="medium")
    with methods:
        preset_cards(cohort)
    with choices, st.container(border=True, height="stretch", gap="xsmall"):
        _model_and_optimizer(cohort)
        _start(cohort)
        with st.container(horizontal=True):
            download_recipe(draft())
            _upload_recipe()
    advanced(cohort)


def download_recipe(recipe: Recipe) -> None:
    download(
        "Download recipe",
        lambda: recipe.model_dump_json(indent=2),
        "recipe.json",
        help="Every choice of this run, to run it again. It holds no patient data.",
    )


def _model_and_optimizer(cohort: Cohort) -> None:
    recipe = draft()
    models = [
        name
        for name, family in MODELS.items()
        if cohort.episodic or not family.sequential or name == recipe.model
    ]
    st.selectbox("Model", models, format_func=lambda name: MODELS[name].title, **bound("model"))
    st.caption(recipe.family.summary)
    st.selectbox(
        "Optimizer",
        optimizers_for(recipe.model),
        format_func=lambda name: OPTIMIZER_TEXTS[name].title,
        help="It searches for the settings with which the model does best.",
        **bound("optimizer"),
    )
    st.caption(OPTIMIZER_TEXTS[recipe.optimizer].summary)
    candidates = ", ".join(f"{name} {effort.candidates}" for name, effort in EFFORTS.items())
    st.segmented_control(
        "Effort",
        list(EFFORTS),
        format_func=str.capitalize,
        required=True,
        width="stretch",
        help=f"How many candidate settings are tried: {candidates}.",
        **bound("effort"),
    )


def _start(cohort: Cohort) -> None:
    recipe = draft()
    seconds = float(f"{expected_seconds(cohort, recipe, default_jobs()):.1g}")
    st.caption(f":material/schedule: Roughly {duration(seconds)} on this computer.")
    if st.button(
        "Start training", key="start", type="primary", icon=":material/play_arrow:", width="stretch"
    ):
        with errors_shown():
            train_and_watch(cohort, recipe)


def _upload_recipe() -> None:
    """It fills in the form once, so that later changes are not undone."""
    with st.popover("Use a saved recipe", type="tertiary", icon=":material/upload:"):
        file = st.file_uploader("A run's recipe.json", "json", key="recipe-file", max_upload_size=1)
    if file is not None and file.file_id != st.session_state.get("recipe_read"):
        with errors_shown():
            set_draft(Recipe.from_json(file.getvalue(), file.name))
            st.session_state.recipe_read = file.file_id
            st.rerun()
