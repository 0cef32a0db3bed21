"""Cohort."""

from pdrisk.ui.frame import finished_run, frame

with frame("Cohort", "Cohort"):
    finished_run()
