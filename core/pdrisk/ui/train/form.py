"""Setting up a run: the papers' methods as cards, the main choices, and the fold with the rest."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from pdrisk import api
from pdrisk.cohort.cohort import Cohort
from pdrisk.models import MODELS
from pdrisk.models.families.points import MOST_VARIABLES
from pdrisk.support.parallel import default_jobs
from pdrisk.support.phrases import counted
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.estimates import expected_seconds
from pdrisk.training.presets import PRESETS, full_title
from pdrisk.training.recipe import EFFORTS, OPTIMIZER_TEXTS, Recipe, optimizers_for, why_unsuited
from pdrisk.training.risk_model import RiskModel
from pdrisk.ui.clicks import following
from pdrisk.ui.cohorts import confirmed_cohort
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.together import TITLE, lenders
from pdrisk.ui.train.draft import Draft, draft, set_draft
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import for_readers
from pdrisk.wording.settings import duration, in_words


def bound(
    widget: Callable[..., Any], field: str, for_none: str | None = None
) -> Callable[..., Any]:
    """The widget, tied to one field of the draft. The option `for_none` stands for None."""
    now = getattr(draft().recipe, field)

    def change(chosen: object) -> None:
        set_draft(
            Draft(draft().start, draft().changes | {field: None if chosen == for_none else chosen})
        )

    return following(widget, f"recipe-{field}", for_none if now is None else now, change)


_MOST_VARIABLES_OFFERED = 100
_NEEDS_EPISODES = "It reads each patient's episodes, and this cohort has none. Add them on Cohort."


def preset_cards(cohort: Cohort) -> None:
    recipe = draft().recipe
    regression = "cox" if cohort.follow_up else "logistic"
    own: dict[str | None, tuple[str, str]] = {
        None: ("Recommended", "For most cohorts: start here if unsure."),
        regression: ("Plain regression", "Has a formula and a calculator to publish."),
    }
    if len(cohort.classes) == 2:
        own["points"] = "Points score", "Whole points to add up at the bedside."
    places = [column for _ in range((len(own) + len(PRESETS) + 1) // 2) for column in st.columns(2)]
    for model, (title, purpose) in own.items():
        chosen = draft().start.preset is None and (
            recipe.model == model if model else recipe.title == Recipe().title
        )
        with places.pop(0).container(border=True, height="stretch", gap="xsmall"):
            _heading(model, title, None, chosen)
            st.caption(purpose)
    for place, (name, preset) in zip(places, PRESETS.items(), strict=False):
        possible = cohort.schedule.repeats or not preset.recipe.family.sequential
        with place.container(border=True, height="stretch", gap="xsmall"):
            paper = f"After: {in_markdown(preset.paper)}"
            _heading(name, preset.title, paper, chosen=name == recipe.preset, possible=possible)
            st.caption(preset.purpose if possible else _NEEDS_EPISODES)


def _heading(
    name: str | None, title: str, paper: str | None, chosen: bool, possible: bool = True
) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f"**{title}**", help=paper, width="stretch")
        st.button(
            for_readers("Chosen" if chosen else "Choose", title),
            key=f"preset-{name or 'default'}",
            on_click=lambda: set_draft(draft().with_card(name)),
            type="primary" if chosen else "secondary",
            disabled=not possible,
            size="small",
        )


def form() -> None:
    cohort = confirmed_cohort()
    methods, choices = st.columns([8, 5])
    with methods:
        preset_cards(cohort)
    with st.expander(TITLE, icon=":material/diversity_3:"):
        others = lenders(cohort)
    with choices, st.container(border=True, height="stretch", gap="xsmall"):
        with st.container(height="stretch", gap="xsmall"):  # so that Start stays where it is
            _model_and_optimizer(cohort)
        _start(cohort, others)
        with st.container(horizontal=True, gap="xsmall"):
            download_recipe(draft().recipe, draft().recipe.preset or draft().recipe.model)
            _upload_recipe()
    advanced(cohort)


def download_recipe(recipe: Recipe, stem: str) -> None:
    download(
        "Download recipe",
        lambda: recipe.model_dump_json(indent=2),
        f"recipe-{stem}.json",
        help="Every choice of this run, to run it again. It holds no patient data.",
    )


def _model_and_optimizer(cohort: Cohort) -> None:
    recipe = draft().recipe
    models = [
        name
        for name, family in MODELS.items()
        if not why_unsuited(family, cohort) or name == recipe.model
    ]
    bound(st.selectbox, "model")("Model", models, format_func=lambda name: MODELS[name].title)
    summary = recipe.family.summary
    if len(cohort.horizons) > 1 and not recipe.learns_hazards(cohort):
        summary += " As chosen, it gives a risk for the first horizon alone."
    st.caption(summary)
    if recipe.family.printable and not recipe.pca:
        most = MOST_VARIABLES if recipe.model == "points" else _MOST_VARIABLES_OFFERED
        allowed = recipe.but(most_variables=None).variables_allowed
        usual = f"The usual {allowed}" if allowed else "All"
        bound(st.selectbox, "most_variables", usual)(
            "Most variables",
            [usual, *range(1, max(most, recipe.most_variables or 0) + 1)],
            help="They are chosen one at a time, from the training patients alone.",
        )
    bound(st.selectbox, "optimizer")(
        "Optimizer",
        optimizers_for(recipe.model),
        format_func=lambda name: OPTIMIZER_TEXTS[name].title,
        help="It searches for the settings with which the model does best.",
    )
    st.caption(OPTIMIZER_TEXTS[recipe.optimizer].summary)
    candidates = ", ".join(f"{name} {effort.candidates}" for name, effort in EFFORTS.items())
    bound(st.segmented_control, "effort")(
        "Effort",
        list(EFFORTS),
        format_func=str.capitalize,
        required=True,
        width="stretch",
        wrap=False,
        help=f"How many candidate settings are tried: {candidates}.",
    )


def _naming() -> str:
    """What has become of the card's name, where the cards alone do not show it."""
    start, recipe = draft().start, draft().recipe
    if (preset := PRESETS.get(start.preset or "")) is None:
        return ""
    if recipe.preset is None:
        return f"This is no longer {preset.title}: a part of its method has been changed."
    if full_title(recipe) != full_title(start):
        return f"The run will be called {full_title(recipe)}."
    return ""


def _start(cohort: Cohort, others: Mapping[str, RiskModel]) -> None:
    recipe = draft().recipe
    seconds = float(f"{expected_seconds(cohort, recipe, default_jobs()):.1g}")
    borrowing = f"It will learn with {counted(len(others), 'other model')}." if others else ""
    duration_note = f":material/schedule: Roughly {duration(seconds)} on this computer."
    st.caption("  \n".join(filter(None, (_naming(), borrowing, duration_note))))
    if st.button(
        "Start training", key="start", type="primary", icon=":material/play_arrow:", width="stretch"
    ):
        with errors_shown():
            watch(api.start_training(cohort, recipe, others))


def _upload_recipe() -> None:
    """It fills in the form once, so that later changes are not undone."""
    with st.popover("Use a saved recipe", type="tertiary", icon=":material/upload:"):
        file = st.file_uploader("A run's recipe", "json", key="recipe-file", max_upload_size=1)
    if file is not None and file.file_id != st.session_state.get("recipe_read"):
        with errors_shown():
            set_draft(Draft(Recipe.from_json(file.getvalue(), file.name)))
            st.session_state.recipe_read = file.file_id
            st.rerun()


MODELS_OWN = "own"  # a select box cannot offer None
SCALINGS = {
    MODELS_OWN: "As suits the model",
    "robust": "Robust to outliers",
    "standard": "By mean and standard deviation",
    "minmax": "From 0 to 1",
    "capped": "Capped near the 1st and 99th centiles",
}
_SCALINGS_OF = {"dbn": [MODELS_OWN, "minmax"], "points": [MODELS_OWN]}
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

_SELECTIONS = {
    "dependency_map": (
        "Drop what adds nothing (dependency map)",
        "Finds near-duplicates, and groups unrelated to the outcome.",
    ),
    "feature_mask": (
        "Let the optimizer choose (searched mask)",
        "Each candidate reads its own subset of the variables. It needs an optimizer.",
    ),
    "pca": (
        "Condense them first (PCA)",
        "Overlapping variables become fewer principal components.",
    ),
}


def advanced(cohort: Cohort) -> None:
    recipe = draft().recipe
    with st.expander("Advanced", icon=":material/settings:"):
        preparing, selecting, training = st.columns(3, gap="medium")
        with preparing:
            _preparing(recipe)
        with selecting:
            st.markdown("**Choosing the variables**")
            for field, (label, help) in _SELECTIONS.items():
                bound(st.toggle, field)(label, help=help, wrap=True)
        with training:
            _training(recipe, cohort)
        if settled := _settled(recipe):
            st.caption(f"Also set by this recipe: {settled}.")


def _preparing(recipe: Recipe) -> None:
    st.markdown("**Preparing the values**")
    _one_of("Missing values", "missing", MISSING, "Held-out patients are always scored.")
    scalings = _SCALINGS_OF.get(recipe.model, list(SCALINGS))
    bound(st.selectbox, "scaling", MODELS_OWN)(
        "Scaling", scalings, format_func=SCALINGS.__getitem__
    )
    _one_of(
        "What the model reads",
        "inputs",
        INPUTS,
        "Global inputs say how far a value lies outside its clinical target, or the usual range.",
    )


def _training(recipe: Recipe, cohort: Cohort) -> None:
    st.markdown("**Training and testing**")
    _one_of("Loss", "loss", LOSSES, "Under either, the risks are calibrated afterwards.")
    lacking = {"centre": cohort.centre is None, "temporal": cohort.patients.time is None}
    offered = {
        name: words
        for name, words in VALIDATIONS.items()
        if name == recipe.validation or not lacking.get(name)
    }
    about = "The validation. Centres and the latest patients need a centre or a time column."
    _one_of("Who is held out for testing", "validation", offered, about)
    population, seed = st.columns(2)
    bound(population.selectbox, "population", "Usual")(
        "Population",
        ["Usual", *range(8, 201)],
        help="How many candidates the optimizer tries at once. "
        f"At this effort, {EFFORTS[recipe.effort].population} is usual.",
    )
    bound(seed.number_input, "seed")("Seed", 0, help="The same seed gives the same numbers.")


def _one_of(label: str, field: str, options: Mapping[Any, str], help: str) -> None:
    bound(st.selectbox, field)(label, list(options), format_func=options.__getitem__, help=help)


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
