"""Cohort: was my file read right, who is counted, and what was set aside?"""

import streamlit as st

from pdrisk.ui.cohort.library import toolbar, upload_card
from pdrisk.ui.cohort.screen import show
from pdrisk.ui.cohorts import selected_upload
from pdrisk.ui.frame import frame
from pdrisk.ui.navigation import UPLOAD

with frame("Cohort", "What will the model learn from?"):
    upload = selected_upload()
    if upload is None or UPLOAD in st.query_params:
        upload_card(upload)
    else:
        toolbar(upload)
        show(upload)
