"""Patient."""

from pdrisk.ui.frame import finished_run, frame

with frame("Patient", "Patient"):
    finished_run()
