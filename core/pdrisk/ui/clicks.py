"""A click acts on what was shown, however slow the server is.

With each click the browser sends every widget's value as it last showed it, and an option as its
label. So a widget whose contents the program has changed takes a new key, and what the browser
says of the old one is dropped.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from inspect import signature
from typing import Any

import streamlit as st


def key_while(key: str, showing: object) -> str:
    """The same for as long as the widget is `showing` the same."""
    turn, before = st.session_state.get(f"turn-{key}", (0, showing))
    turn += before != showing
    st.session_state[f"turn-{key}"] = turn, showing
    return f"{key}-turn-{turn}" if turn else key


def following(
    widget: Callable[..., Any],
    key: str,
    now: Any,
    change: Callable[[Any], object],
    labels: Mapping[Any, str] | None = None,
) -> partial[Any]:
    """The widget, made to show `now` and to give the user's own choice to `change`.

    `labels` are for options whose words may change, such as a run's. An earlier one still counts.
    """
    words = labels or {}
    state, own = st.session_state, key_while(key, (now, words.get(now)))
    meant: dict[str, Any] = state.setdefault(f"labels-{key}", {})
    meant |= {label: option for option, label in words.items()}
    offered: list[Any] = []

    def changed() -> None:
        chosen, (turn, (before, _)) = state[own], state[f"turn-{key}"]
        if offered and chosen not in offered:  # it is the label of an option as it was
            chosen = meant.get(chosen, before)
        if chosen != before:
            state[f"turn-{key}"] = turn, (chosen, words.get(chosen))
            change(chosen)

    def draw(label: str, *given: Any, **look: Any) -> Any:
        offered.extend(given[0] if given and isinstance(given[0], Collection) else ())
        return starting_at(widget, now, label, *given, on_change=changed, **look)

    naming: dict[str, Any] = {"format_func": words.get} if words else {}
    return partial(draw, key=own, **naming)


def starting_at(widget: Callable[..., Any], now: Any, *given: Any, **look: Any) -> Any:
    """Draws it with `now` for a default, if that is on offer and the widget is not to start empty.

    A value in the session's state is forced on the browser, even over a choice made since the
    drawing began. A default counts only as the widget appears.
    """
    call = signature(widget).bind(*given, **look)
    call.apply_defaults()
    said, wanted = call.arguments, now if isinstance(now, list) else [now]
    if "options" not in said or all(one in said["options"] for one in wanted):
        if "default" in said:
            said["default"] = now
        elif said.get("index") is not None:
            said["index"] = list(said["options"]).index(now)
        elif said.get("value") is not None:
            said["value"] = now
    return widget(*call.args, **call.kwargs)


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
