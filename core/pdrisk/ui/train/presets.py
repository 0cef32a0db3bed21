"""The default and the papers' methods, as cards."""

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.plain_text import in_markdown
from pdrisk.study.presets import PRESETS
from pdrisk.study.recipe import Recipe
from pdrisk.ui.train.draft import choose_preset, draft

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
