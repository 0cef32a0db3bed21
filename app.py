"""Home."""

from pdrisk.ui.frame import finished_run, frame

with frame("Home", "Home"):
    finished_run()
