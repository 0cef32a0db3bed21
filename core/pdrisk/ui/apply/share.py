"""Importing a model that someone has sent."""

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import imported_models
from pdrisk.ui.apply.chosen import imported_names
from pdrisk.ui.selection import select
from pdrisk.ui.together import model_uploader
from pdrisk.ui.widgets import card, confirmed_deletion


def import_section() -> None:
    with card(
        "Has someone sent you a model?",
        "It is kept on this computer, and can score new patients or be validated on your cohort.",
    ):
        label = "Model file, ending in .pdrisk"
        model_uploader(label, "apply", lambda key: select(model=key), several=False)
        models = imported_models()
        for key, name in imported_names(models).items():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(name, width="stretch")
                question = "Delete this imported model? Runs that validated it stay."
                if confirmed_deletion(name, question, key):
                    api.delete_model(models[key])
                    st.rerun()
