"""The fold with every other choice of a recipe."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.study.recipe import EFFORTS, Recipe
from pdrisk.ui.train.draft import bound, draft, set_draft
from pdrisk.ui.train.words import in_words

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
