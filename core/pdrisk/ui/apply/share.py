"""Importing a model that someone has sent."""

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import imported_models
from pdrisk.errors import InputError
from pdrisk.tables.source import Source
from pdrisk.ui.apply.chosen import imported_names
from pdrisk.ui.messages import show_refusal
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card


def import_section() -> None:
    with card(
        "Has someone sent you a model?",
        "It is kept on this computer, and can score new patients or be validated on your cohort.",
    ):
        field = f"model-file-{st.session_state.setdefault('imports', 0)}"
        st.file_uploader(
            "Model file, ending in .pdrisk", key=field, on_change=_import, args=(field,)
        )
        if refusal := st.session_state.pop("import_refusal", None):
            show_refusal(refusal)
        models = imported_models()
        for key, name in imported_names(models).items():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(name, width="stretch")
                with st.popover("Delete", type="tertiary", key=f"ask-{key}"):
                    st.markdown("Delete this imported model? Runs that validated it stay.")
                    if st.button("Delete for good", f"delete-{key}", type="primary"):
                        api.delete_model(models[key])
                        st.rerun()


def _import(key: str) -> None:
    """Before the page is drawn, so that the model is on offer at its top. The uploader is emptied."""
    file = st.session_state[key]
    st.session_state.imports += 1
    try:
        select(model=api.import_model(Source(file.name, file.getvalue())).key)
    except InputError as error:
        st.session_state.import_refusal = error
