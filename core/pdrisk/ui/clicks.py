"""A click acts on what was shown, however slow the server is.

With each click the browser sends every widget's value as it last showed it, and an option as its
label. So a widget whose contents the program has changed takes a new key, and what the browser
says of the old one is dropped.
"""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx, script_runner
from streamlit.runtime.scriptrunner_utils.script_requests import (
    RerunData,
    ScriptRequest,
    ScriptRequests,
    ScriptRequestType,
)
from streamlit.runtime.state import SessionState

Taken = TypeVar("Taken", bound=ScriptRequest | None)
_drawing = partial(get_script_run_ctx, suppress_warning=True)  # None on the server's own thread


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


def cover_closed_window() -> None:
    """It would show again between two quick clicks. A second style takes its place in the page."""
    if st.session_state.pop("had_window", False):
        st.html("<style></style>")


def on_every_screen() -> AbstractContextManager[None]:
    """What is drawn inside stays, and can be clicked, while the browser waits for another screen."""
    drawing = _drawing()
    assert drawing
    return drawing.run_with_active_hash(drawing.pages_manager.main_script_hash)


def let_clicks_in(past_buttons: bool = False) -> None:
    """The next click may now cut this drawing short, unless a press has yet to reach its button."""
    if (drawing := _drawing()) and isinstance(clicks := drawing.script_requests, _ClicksInTurn):
        clicks.must_finish = clicks.holds_press and not past_buttons


def mend_quick_clicks() -> None:
    """Two faults of Streamlit, for which it has no setting. tests/browser/test_clicks.py has both."""
    vars(script_runner)["ScriptRequests"] = _ClicksInTurn
    SessionState._widget_changed = _changed_by_the_user  # type: ignore[method-assign,assignment]


_differs = SessionState._widget_changed


def _changed_by_the_user(state: SessionState, widget_id: str) -> bool:
    """Streamlit takes the old value of a widget that has just gone for a change, and calls back."""
    kind = state._new_widget_state.widget_metadata.get(widget_id)
    is_button = kind is not None and "trigger" in str(kind.value_type)
    return (is_button or widget_id in state._old_state) and _differs(state, widget_id)


class _ClicksInTurn(ScriptRequests):
    """Streamlit merges the clicks that are waiting, and abandons a drawing for the next.

    A press then acts on later choices, or a callback or a button is never reached. Here a press has
    a drawing to itself, and later clicks wait for `let_clicks_in`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._waiting: deque[RerunData] = deque()
        self._turn = threading.RLock()
        self.must_finish = self.holds_press = self._redraws = self._is_ending = False

    def request_rerun(self, new_data: RerunData) -> bool:
        if _drawing():  # `st.rerun` or `st.switch_page`
            return self.request_rerun_batch([new_data])
        with self._turn:
            self._waiting.append(new_data)
            return self._state is not ScriptRequestType.STOP

    def request_rerun_batch(self, rerun_batch: list[RerunData]) -> bool:
        with self._turn:
            self._redraws = True
            here = drawing.page_script_hash if (drawing := _drawing()) else None
            if here != rerun_batch[-1].page_script_hash:
                # A click on the screen that is being left would bring it back.
                self._waiting = deque(one for one in self._waiting if one.page_script_hash != here)
            return super().request_rerun_batch(rerun_batch)

    def request_stop(self) -> None:
        if _drawing():  # `st.stop`, which would take the waiting clicks with it
            self._is_ending = True
        else:
            super().request_stop()

    def on_scriptrunner_yield(self) -> ScriptRequest | None:
        if self._is_ending or self._state is ScriptRequestType.STOP:
            return ScriptRequest(ScriptRequestType.STOP)
        if self.must_finish and not self._redraws:
            return None
        return self._next(super().on_scriptrunner_yield)

    def on_scriptrunner_ready(self) -> ScriptRequest:
        self._is_ending = False
        return self._next(super().on_scriptrunner_ready)

    def _next(self, take: Callable[[], Taken]) -> Taken:
        with self._turn:
            while self._waiting and self._may_join(self._waiting[0]):
                super().request_rerun(self._waiting.popleft())
            if request := take():
                self.must_finish, self._redraws = True, False
                self.holds_press = _is_press(self._rerun_data)
            return request

    def _may_join(self, click: RerunData) -> bool:
        """A click for another screen says nothing of this one's widgets, so would lose a choice."""
        before = self._rerun_data
        return self._state is not ScriptRequestType.RERUN or not (
            self._redraws or _is_press(before) or click.page_script_hash != before.page_script_hash
        )


def _is_press(click: RerunData) -> bool:
    widgets = click.widget_states.widgets if click.widget_states else ()
    return any("trigger" in str(one.WhichOneof("value")) for one in widgets)
