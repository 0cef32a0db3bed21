"""Drivers."""

from pdrisk.ui.frame import finished_run, frame

with frame("Drivers", "Drivers"):
    finished_run()
