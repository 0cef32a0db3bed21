"""What anyone who is shown a model's risks must be told."""

import streamlit as st

from pdrisk.study.risk_model import RiskModel


def show_cautions(model: RiskModel) -> None:
    if not model.has_signal:
        st.warning(" ".join(model.cautions()), icon=":material/warning:")
    elif model.cautions():
        st.caption(f":material/science: {' '.join(model.cautions())}")
