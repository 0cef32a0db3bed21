"""A click acts on what was shown, however slow the server is.

With each click the browser sends every widget's value as it last showed it, and an option as its
label. So a widget whose contents the program has changed takes a new key, and what the browser
says of the old one is dropped.
"""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx, script_runner
from streamlit.runtime.scriptrunner_utils.script_requests import (
    RerunData,
    ScriptRequest,
    ScriptRequests,
    ScriptRequestType,
)
from streamlit.runtime.state import SessionState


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


def mend_quick_clicks() -> None:
    """Two faults of Streamlit, for which it has no setting. tests/browser/test_clicks.py has both."""
    vars(script_runner)["ScriptRequests"] = _PressesFinish
    SessionState._widget_changed = _changed_by_the_user  # type: ignore[method-assign,assignment]


_differs = SessionState._widget_changed


def _changed_by_the_user(state: SessionState, widget_id: str) -> bool:
    """Streamlit takes the old value of a widget that has just gone for a change, and calls back."""
    kind = state._new_widget_state.widget_metadata.get(widget_id)
    is_button = kind is not None and "trigger" in str(kind.value_type)
    return (is_button or widget_id in state._old_state) and _differs(state, widget_id)


class _PressesFinish(ScriptRequests):
    """Streamlit abandons a drawing for the next click, and with it a press that it had yet to reach.

    Here the next click waits for the drawing that a button has caused.
    """

    _holds_press = False

    def request_rerun(self, new_data: RerunData) -> bool:
        if get_script_run_ctx(suppress_warning=True):  # the drawing's own `st.rerun`
            self._holds_press = False
        return super().request_rerun(new_data)

    def request_rerun_batch(self, rerun_batch: list[RerunData]) -> bool:
        self._holds_press = False  # a callback's `st.rerun`
        return super().request_rerun_batch(rerun_batch)

    def on_scriptrunner_yield(self) -> ScriptRequest | None:
        if self._holds_press and self._state is not ScriptRequestType.STOP:
            return None
        request = super().on_scriptrunner_yield()
        return request and self._begin(request)

    def on_scriptrunner_ready(self) -> ScriptRequest:
        return self._begin(super().on_scriptrunner_ready())

    def _begin(self, request: ScriptRequest) -> ScriptRequest:
        states = request.type is ScriptRequestType.RERUN and request.rerun_data.widget_states
        self._holds_press = any(one.trigger_value for one in states.widgets) if states else False
        return request
