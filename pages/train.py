"""Train."""

from pdrisk.ui.frame import finished_run, frame

with frame("Train", "Train"):
    finished_run()
