"""The order of drawings, for the moments that a browser cannot be made to hit."""

from types import SimpleNamespace

import pytest
from streamlit.proto.WidgetStates_pb2 import WidgetState, WidgetStates
from streamlit.runtime.scriptrunner_utils.script_requests import RerunData, ScriptRequestType

from pdrisk.ui import click_queue


def click(page, button=""):
    pressed = [WidgetState(id=button, trigger_value=True)] if button else []
    return RerunData(page_script_hash=page, widget_states=WidgetStates(widgets=pressed))


def drawings(queue):
    drawn = []
    while (request := queue.on_scriptrunner_ready()).type is ScriptRequestType.RERUN:
        states = request.rerun_data.widget_states
        pressed = [one.id for one in states.widgets] if states else []
        drawn.append((request.rerun_data.page_script_hash, *pressed))
    return drawn


@pytest.fixture
def busy(monkeypatch):
    """Gives the queue of a server that is drawing Publish, and at which these clicks have come."""

    def after(*clicks):
        queue = click_queue._ClicksInTurn()
        queue.request_rerun(click("Publish"))
        queue.on_scriptrunner_ready()
        for one in clicks:
            queue.request_rerun(one)
        drawing = SimpleNamespace(page_script_hash="Publish")
        monkeypatch.setattr(click_queue, "_drawing", lambda: drawing)
        return queue

    return after


def test_choices_share_a_drawing_and_a_press_ends_it(busy):
    choice = click("Publish")
    queue = busy(
        choice, choice, click("Publish", "a"), click("Publish", "b"), choice, click("Home")
    )
    assert drawings(queue) == [("Publish", "a"), ("Publish", "b"), ("Publish",), ("Home",)]


def test_a_screen_that_ends_early_keeps_the_click_that_is_waiting(busy):
    queue = busy(click("Home"))
    queue.request_stop()
    assert queue.on_scriptrunner_yield().type is ScriptRequestType.STOP
    assert drawings(queue) == [("Home",)]


def test_a_second_click_does_not_undo_the_change_of_screen_that_the_first_made(busy):
    queue = busy(click("Publish", "train"), click("Home"))
    queue.request_rerun(RerunData(page_script_hash="Train"))
    assert drawings(queue) == [("Train",), ("Home",)]
