"""Clinic: who needs attention today, how is the unit doing, and is the model still right?"""

import streamlit as st

from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.ui.clinic.screen import show
from pdrisk.ui.frame import frame

with frame("Clinic"):
    show()
    st.caption(NOT_A_DEVICE)
