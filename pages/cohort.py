"""Cohort: was my file read right, who is counted, and what was set aside?"""

from pdrisk.ui.cohort.library import asked_to_upload, toolbar, upload_card
from pdrisk.ui.cohort.screen import show
from pdrisk.ui.cohorts import selected_upload
from pdrisk.ui.frame import frame

with frame("Cohort", "What will the model learn from?"):
    upload = selected_upload()
    if upload is None or asked_to_upload():
        upload_card(upload)
    else:
        toolbar(upload)
        show(upload)
