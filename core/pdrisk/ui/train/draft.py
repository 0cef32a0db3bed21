"""The recipe that the form shows. Widgets read it, and change it as the command line's options do."""

from typing import Any

import streamlit as st

from pdrisk.study.presets import make_recipe
from pdrisk.study.recipe import Recipe, optimizers_for
from pdrisk.ui.selection import selection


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
