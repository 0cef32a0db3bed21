"""What Streamlit has no setting for, done through its private names: clicks are taken in turn."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from streamlit.proto.WidgetStates_pb2 import WidgetStates
from streamlit.runtime.scriptrunner import get_script_run_ctx, script_runner
from streamlit.runtime.scriptrunner_utils.script_requests import (
    RerunData,
    ScriptRequest,
    ScriptRequests,
    ScriptRequestType,
)
from streamlit.runtime.state import SessionState
from streamlit.runtime.state.session_state import _is_stale_widget

Taken = TypeVar("Taken", bound=ScriptRequest | None)
_drawing = partial(get_script_run_ctx, suppress_warning=True)  # None on the server's own thread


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
    """tests/browser/test_clicks.py fails without any one part."""
    vars(script_runner)["ScriptRequests"] = _ClicksInTurn
    SessionState._remove_stale_widgets = _disable_widgets_gone  # type: ignore[method-assign,assignment]
    SessionState.set_widgets_from_proto = _take_enabled_widgets  # type: ignore[method-assign,assignment]


_remove_widgets, _take_widgets = (
    SessionState._remove_stale_widgets,
    SessionState.set_widgets_from_proto,
)


def _disable_widgets_gone(state: SessionState, drawn: frozenset[str]) -> None:
    """Until they are drawn again. A click that is on its way may still give their values.

    Streamlit would call back as for a change, and not restore the value of one that comes back.
    """
    _remove_widgets(state, drawn)
    kinds, drawing = state._new_widget_state.widget_metadata, _drawing()
    fragments = drawing.fragment_ids_this_run if drawing else None
    for kind in list(kinds.values()):
        is_field = not (kind.disabled or "trigger" in str(kind.value_type))  # None if empty
        if is_field and _is_stale_widget(kind, drawn, fragments):
            kinds[kind.id] = replace(kind, disabled=True)


def _take_enabled_widgets(state: SessionState, shown: WidgetStates) -> None:
    kinds = state._new_widget_state.widget_metadata
    kept = [one for one in shown.widgets if not (one.id in kinds and kinds[one.id].disabled)]
    _take_widgets(state, WidgetStates(widgets=kept))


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
