"""Compare."""

from pdrisk.ui.frame import finished_run, frame

with frame("Compare", "Compare"):
    finished_run()
