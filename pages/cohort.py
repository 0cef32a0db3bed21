"""Cohort: was my file read right, who is counted, and what was set aside?"""

from pdrisk.ui.cohort.library import first_upload, toolbar
from pdrisk.ui.cohort.screen import show
from pdrisk.ui.cohorts import selected_upload
from pdrisk.ui.frame import frame

with frame("Cohort", "What will the model learn from?"):
    if (upload := selected_upload()) is None:
        first_upload()
    else:
        toolbar(upload)
        show(upload)
