"""The recipe that the form is filling in, and which of its choices were the user's own."""

from dataclasses import dataclass, field
from typing import Any, Self

import streamlit as st

from pdrisk.models import MODELS
from pdrisk.models.families.points import MOST_VARIABLES
from pdrisk.training.presets import PRESETS, make_recipe, named_truly
from pdrisk.training.recipe import Recipe, optimizers_for
from pdrisk.ui.cohorts import selected_upload


@dataclass(frozen=True)
class Draft:
    start: Recipe = field(default_factory=Recipe)  # a card's, or a saved recipe
    changes: dict[str, Any] = field(default_factory=dict)  # what the user has set since

    @property
    def recipe(self) -> Recipe:
        model = self.changes.get("model", self.start.model)
        # Not every model accepts these, so the model's defaults are found without them.
        neutral = {"optimizer": "none", "loss": "plain", "pca": False, "inputs": "local"}
        fields = dict(make_recipe(base=self.start.but(**neutral), model=model))
        fields |= {name: getattr(self.start, name) for name in (*neutral, "preset")} | self.changes
        if fields["optimizer"] not in optimizers_for(model):
            fields["optimizer"] = Recipe().optimizer
        if model == "dbn" and fields["scaling"] != "minmax":
            fields["scaling"] = None
        if model == "points":
            most = fields["most_variables"] and min(fields["most_variables"], MOST_VARIABLES)
            fields |= {"scaling": None, "pca": False, "inputs": "local", "most_variables": most}
        if model == "cox":
            fields["loss"] = "plain"
        if fields["pca"] or not MODELS[model].printable:
            fields["most_variables"] = None
        return named_truly(Recipe(**fields))

    def with_card(self, card: str | None) -> Self:
        """A preset's, a model's or the default. The user's choices stay, unless its method settles them."""
        settled = PRESETS[card].own_fields if card in PRESETS else {"model", "optimizer"}
        before = {name: getattr(self.start, name) for name in ("effort", "validation", "seed")}
        kept = {name: one for name, one in self.changes.items() if name not in settled}
        return type(self)(
            make_recipe(card) if card in PRESETS else make_recipe(model=card), before | kept
        )


def draft() -> Draft:
    return st.session_state.get(_key()) or Draft()


def set_draft(new: Draft) -> None:
    st.session_state[_key()] = new


def _key() -> str:
    """Each cohort has its own, since what suits one may be impossible on another."""
    upload = selected_upload()
    return f"draft-{upload.key if upload else ''}"
