"""A click acts on what was shown, however slow the server is.

With each click the browser sends every widget's value as it last showed it, and an option as its
label. So a widget whose contents the program has changed takes a new key, and what the browser
says of the old one is dropped.
"""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st


def key_while(key: str, showing: object) -> str:
    """The same for as long as the widget is `showing` the same."""
    turn, before = st.session_state.get(f"turn-{key}", (0, showing))
    turn += before != showing
    st.session_state[f"turn-{key}"] = turn, showing
    return f"{key}-turn-{turn}" if turn else key


def following(
    key: str, now: Any, change: Callable[[Any], object], labels: Mapping[Any, str] | None = None
) -> dict[str, Any]:
    """A widget's arguments, by which it shows `now` and gives the user's own choice to `change`.

    `labels` are for options whose words may change, such as a run's. An earlier one still counts.
    """
    state, own = st.session_state, key_while(key, now)
    meant: dict[str, Any] = state.setdefault(f"labels-{key}", {})
    meant |= {label: option for option, label in (labels or {}).items()}
    state[own] = now

    def changed() -> None:
        chosen, (turn, before) = state[own], state[f"turn-{key}"]
        if labels and chosen not in labels:
            chosen = meant.get(chosen, before)
        if chosen != before:
            state[f"turn-{key}"] = turn, chosen
            change(chosen)

    return {"key": own, "on_change": changed} | ({"format_func": labels.get} if labels else {})


def open_window(title: str, body: Callable[[], None], **look: Any) -> None:
    st.session_state.had_window = True
    st.dialog(title, on_dismiss="rerun", **look)(body)()


def ask_for_window(about: object) -> None:
    """For a callback. It lapses with this drawing, which a click for another screen may cut short."""
    st.session_state.window_asked = about


def window_due() -> Any:
    return st.session_state.window_due


def forget_last_window() -> None:
    """First in each drawing."""
    st.session_state.window_due = st.session_state.pop("window_asked", None)
    # It would show again between two quick clicks. A second style takes its place in the page.
    if st.session_state.pop("had_window", False):
        st.html("<style></style>")
