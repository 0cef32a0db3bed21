"""Threshold: the risk at which to act, and what follows from it."""

from pdrisk.ui.frame import frame
from pdrisk.ui.runs import finished_run
from pdrisk.ui.threshold.screen import threshold_screen

with frame("Threshold", "At what risk would you act?"):
    threshold_screen(finished_run())
