"""Setting up a run: the papers' methods as cards, the main choices, and the fold with the rest."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.models import MODELS
from pdrisk.support.parallel import default_jobs
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.estimates import expected_seconds
from pdrisk.training.presets import PRESETS, make_recipe
from pdrisk.training.recipe import EFFORTS, OPTIMIZER_TEXTS, Recipe, optimizers_for
from pdrisk.ui.cohorts import confirmed_cohort
from pdrisk.ui.messages import cohort_line, errors_shown
from pdrisk.ui.selection import selection
from pdrisk.ui.train.sections import train_and_watch
from pdrisk.ui.widgets import download
from pdrisk.wording.settings import duration, in_words


def draft() -> Recipe:
    """Each cohort has its own, since what suits one may be impossible on another."""
    return st.session_state.get(f"draft-{selection().upload}") or Recipe()


def set_draft(recipe: Recipe) -> None:
    st.session_state[f"draft-{selection().upload}"] = recipe


def choose_preset(preset: str | None) -> None:
    """How long to search and how to test are the user's, whatever the method."""
    before = draft()
    set_draft(
        make_recipe(preset, effort=before.effort, validation=before.validation, seed=before.seed)
    )


def bound(field: str) -> dict[str, Any]:
    """Arguments that tie a widget to one field of the draft."""
    key = f"recipe-{field}"
    st.session_state[key] = getattr(draft(), field)
    return {"key": key, "on_change": lambda: _change(field, st.session_state[key])}


def _change(field: str, choice: Any) -> None:
    before = draft()
    if field == "model":
        fits = before.optimizer in optimizers_for(choice)
        optimizer = before.optimizer if fits else Recipe().optimizer
        set_draft(make_recipe(base=before, model=choice, optimizer=optimizer))
    else:
        set_draft(before.but(**{field: choice}))


_RECOMMENDED = "For most cohorts: start here if unsure. The others follow published methods."


def preset_cards(cohort: Cohort) -> None:
    recipe, default = draft(), Recipe()
    cards: list[tuple[str | None, str, str, str | None]] = [
        (None, "Recommended", _RECOMMENDED, None),
        *(
            (name, preset.title, preset.purpose, f"After: {in_markdown(preset.paper)}")
            for name, preset in PRESETS.items()
            if cohort.episodic or not preset.recipe.family.sequential
        ),
    ]
    is_own_mix = recipe.preset is None and recipe.title != default.title
    places = [st.container()] if len(cards) % 2 else []
    places += [column for _ in range(len(cards) // 2) for column in st.columns(2)]
    for place, (name, title, purpose, paper) in zip(places, cards, strict=True):
        with place.container(border=True, height="stretch", gap="xsmall"):
            _heading(name, title, paper, chosen=name == recipe.preset and not is_own_mix)
            st.caption(purpose)


def _heading(name: str | None, title: str, paper: str | None, chosen: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{title}**", help=paper, width="stretch")
        st.button(
            "Chosen" if chosen else "Choose",
            key=f"preset-{name or 'default'}",
            on_click=choose_preset,
            args=(name,),
            type="primary" if chosen else "secondary",
            icon=":material/check:" if chosen else None,
            size="small",
        )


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


MODELS_OWN = "own"  # a select box cannot offer None
SCALINGS = {
    MODELS_OWN: "As suits the model",
    "robust": "Robust to outliers",
    "standard": "By mean and standard deviation",
    "minmax": "From 0 to 1",
}
MISSING = {"impute": "Fill them in", "delete": "Leave those patients out of training"}
INPUTS = {
    "local": "The patient's values (local)",
    "global": "Distance from clinical limits (global)",
    "both": "Both",
}
LOSSES = {
    "plain": "Plain: every patient counts alike",
    "weighted": "Weighted: rare outcomes count more",
}
VALIDATIONS = {
    "auto": "As suits the cohort's size",
    "nested": "Each fifth of the patients in turn",
    "holdout": "One random share of the patients",
    "centre": "Whole centres",
    "temporal": "The latest patients",
}


def advanced(cohort: Cohort) -> None:
    recipe = draft()
    with st.expander("Advanced", icon=":material/settings:"):
        preparing, selecting, training = st.columns(3, gap="medium")
        with preparing:
            _preparing(recipe)
        with selecting:
            _selecting()
        with training:
            _training(recipe, cohort)
        if settled := _settled(recipe):
            st.caption(f"Also set by this recipe: {settled}.")


def _preparing(recipe: Recipe) -> None:
    st.markdown("**Preparing the values**")
    _one_of("Missing values", "missing", MISSING, "Held-out patients are always scored.")
    _scaling(recipe)
    _one_of(
        "What the model reads",
        "inputs",
        INPUTS,
        "Global inputs say how far a value lies outside its clinical target, or the usual range.",
    )


def _scaling(recipe: Recipe) -> None:
    def change() -> None:
        choice = st.session_state["recipe-scaling"]
        set_draft(draft().but(scaling=None if choice == MODELS_OWN else choice))

    st.session_state["recipe-scaling"] = recipe.scaling or MODELS_OWN
    options = [MODELS_OWN, "minmax"] if recipe.model == "dbn" else list(SCALINGS)
    st.selectbox(
        "Scaling", options, format_func=SCALINGS.__getitem__, key="recipe-scaling", on_change=change
    )


def _selecting() -> None:
    st.markdown("**Choosing the variables**")
    st.toggle(
        "Drop what adds nothing (dependency map)",
        help="Finds near-duplicates, and groups unrelated to the outcome.",
        **bound("dependency_map"),
    )
    st.toggle(
        "Let the optimizer choose (searched mask)",
        help="Each candidate reads its own subset of the variables. It needs an optimizer.",
        **bound("feature_mask"),
    )
    st.toggle(
        "Condense them first (PCA)",
        help="Overlapping variables become fewer principal components.",
        **bound("pca"),
    )


def _training(recipe: Recipe, cohort: Cohort) -> None:
    st.markdown("**Training and testing**")
    _one_of("Loss", "loss", LOSSES, "Under either, the risks are calibrated afterwards.")
    lacking = {"centre": cohort.centre is None, "temporal": cohort.patients.time is None}
    _one_of(
        "Who is held out for testing",
        "validation",
        {
            name: words
            for name, words in VALIDATIONS.items()
            if name == recipe.validation or not lacking.get(name)
        },
        "The validation. Centres and the latest patients need a centre or a time column.",
    )
    population, seed = st.columns(2)
    population.number_input(
        "Population",
        8,
        200,
        None,
        placeholder=str(EFFORTS[recipe.effort].population),
        help="How many candidates the optimizer tries at once. Empty: set by the effort.",
        **bound("population"),
    )
    seed.number_input("Seed", 0, help="The same seed gives the same numbers.", **bound("seed"))


def _one_of(label: str, field: str, options: Mapping[Any, str], help: str) -> None:
    st.selectbox(label, list(options), format_func=options.__getitem__, help=help, **bound(field))


def _settled(recipe: Recipe) -> str:
    """What a preset or an uploaded recipe decides, and the form has no widget for."""
    parts = [
        f"{label.lower()}: {value.lower()}"
        for label, value in in_words(recipe.fixed, recipe.family).items()
    ]
    if recipe.candidates:
        parts.append(f"{recipe.candidates:,} candidates")
    if recipe.epochs:
        parts.append(f"up to {recipe.epochs:,} epochs")
    if recipe.training_share != Recipe().training_share:
        parts.append(f"{recipe.training_share:.0%} of the patients for training")
    if recipe.threshold == "lower":
        parts.append("a threshold of 50% at most")
    return "; ".join(parts)
