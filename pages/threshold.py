"""Threshold."""

from pdrisk.ui.frame import finished_run, frame

with frame("Threshold", "Threshold"):
    finished_run()
