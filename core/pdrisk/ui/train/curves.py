"""The cards of curves that a recipe gives, drawn from a run's history."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts import live
from pdrisk.storage.history import History
from pdrisk.training.recipe import Recipe
from pdrisk.ui.widgets import awaiting, card, chart
from pdrisk.wording.settings import in_words


class LiveChart(NamedTuple):
    key: str
    title: str
    caption: str
    help: str
    draw: Callable[..., go.Figure]


SEARCH = LiveChart(
    "search",
    "Is the search finding better settings?",
    "Loss is the error of prediction: lower is better.",
    "Each candidate is one choice of settings, judged by its log loss on validation patients whom "
    "it did not train on. The median and the middle half are those of each batch of candidates. "
    "The held-out patients of the final test play no part in it.",
    live.search_chart,
)
EPOCHS = LiveChart(
    "epochs",
    "Is the model learning?",
    "An epoch is one pass over the training patients.",
    "The leading model of the latest batch. Once the validation loss stops falling, the model has "
    "begun to memorise, so its best epoch is the one kept.",
    live.epoch_chart,
)
KEPT = LiveChart(
    "kept",
    "Which variables are kept?",
    f"The bluer, the more candidates read it. Up to {live.MOST_VARIABLES} are shown, most kept first.",
    "Each column is a batch of candidates. Being kept does not make a variable important: Drivers "
    "shows that.",
    live.kept_chart,
)
ROUNDS = LiveChart(
    "rounds",
    "How does each network fare?",
    "After each round, the others restart close to the best.",
    "Every network of the leading population, on validation patients.",
    live.round_chart,
)
LAYERS = LiveChart(
    "layers",
    "Do the layers learn what patients look like?",
    "Each layer learns to rebuild its input, before any outcome is shown.",
    "Pre-training of the restricted Boltzmann machines, by contrastive divergence.",
    live.reconstruction_chart,
)


@dataclass
class LiveCurves:
    """Remembers its figures: a tick in which a curve has not grown does not build it again."""

    recipe: Recipe
    history: History
    growing: bool
    _figures: dict[str, tuple[Any, go.Figure]] = field(default_factory=dict)

    def draw(self) -> None:
        pictures, columns = self._pictures(), st.columns(2)
        for place, (picture, events) in enumerate(pictures):
            with columns[place % 2], card(picture.title, picture.caption, picture.help):
                self._chart(picture, events)
        # The kept variables are a tall picture, and so leave room beside them.
        has_room = len(pictures) % 2 or any(picture is KEPT for picture, _ in pictures)
        with columns[len(pictures) % 2] if has_room else st.container():
            self._settings()

    def _pictures(self) -> list[tuple[LiveChart, list[list[Any]]]]:
        """Those that have points or, while the run goes on, will have."""
        recipe, history = self.recipe, self.history
        searches = recipe.optimizer != "none"
        scored = [one for one in history.generations if one.losses and one.budget > 1]
        earlier = history.previous_epochs if self.growing else []
        selects = recipe.feature_mask or recipe.dependency_map
        every: list[tuple[LiveChart, bool, list[list[Any]]]] = [
            (SEARCH, searches, [scored]),
            (LAYERS, recipe.model == "dbn", [history.reconstructions]),
            (ROUNDS, recipe.optimizer == "poa", [history.rounds]),
            (EPOCHS, recipe.family.neural, [history.epochs, earlier]),
            (KEPT, selects, [[one for one in history.generations if one.kept]]),
        ]
        return [
            (picture, events)
            for picture, expected, events in every
            if events[0] or (expected and self.growing)
        ]

    def _chart(self, picture: LiveChart, events: list[list[Any]]) -> None:
        if not events[0]:
            awaiting(":material/hourglass_top: Waiting for the first point", live.HEIGHT)
            return
        newest = events[0][-1]
        if self._figures.get(picture.key, (None,))[0] is not newest:
            figure = picture.draw(*events)
            self._figures[picture.key] = newest, live.held_still(figure) if self.growing else figure
        chart(self._figures[picture.key][1], f"live-{picture.key}")

    def _settings(self) -> None:
        if not self.history.generations:
            return
        latest = self.history.generations[-1]
        title = "Which settings are best so far?" if self.growing else "Which settings did best?"
        caption = f"The best of {latest.evaluations:,} candidates"
        if latest.budget == 1:
            title, caption = "Which settings were used?", "One candidate, without a search"
        about = "They steer how the model learns. They are here for the record, and need no action."
        with card(title, f"{caption}, with a validation loss of {latest.best_loss:.4f}.", about):
            words = in_words(latest.best_settings, self.recipe.family)
            with st.container(horizontal=True, gap="medium"):
                for label, value in words.items():
                    st.markdown(f":gray[{label}]  \n**{value}**")
