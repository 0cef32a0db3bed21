"""Apply."""

from pdrisk.ui.frame import finished_run, frame

with frame("Apply", "Apply"):
    finished_run()
