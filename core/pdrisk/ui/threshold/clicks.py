"""A chart on which a click is an action, and leaves nothing selected."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from pdrisk.ui.widgets import chart


def clickable(figure: go.Figure, name: str, act: Callable[[Any], None], **options: Any) -> None:
    """`act` is given the clicked point's `customdata`, before the page is drawn again."""
    clicks = st.session_state.setdefault("clicks", {})
    # Only a new key clears a selection, so that the same point can be clicked again.
    key = f"{name}-{clicks.get(name, 0)}"

    def clicked() -> None:
        clicks[name] = clicks.get(name, 0) + 1
        points = st.session_state[key]["selection"]["points"]
        if found := [point["customdata"] for point in points if "customdata" in point]:
            act(found[0][0])

    chart(figure, key, on_select=clicked, selection_mode="points", **options)
