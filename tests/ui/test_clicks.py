"""A value that the server forces on the browser can undo a choice that is on its way."""

from streamlit.testing.v1 import AppTest


def redrawn():
    import streamlit as st

    from pdrisk.ui.clicks import following
    from pdrisk.ui.widgets import lasting

    if st.button("Save"):
        st.rerun()
    lasting(st.selectbox)("Kept", ["a", "b"], key="kept")
    following(st.selectbox, "stored", "b", print)("Stored", ["a", "b"])


def test_a_redrawing_forces_no_value_and_loses_none():
    app = AppTest.from_function(redrawn).run()
    app.selectbox("kept").set_value("b").run().button[0].click().run()
    shown = [(box.value, box.proto.default, box.proto.set_value) for box in app.selectbox]
    assert shown == [("b", 1, False)] * 2
