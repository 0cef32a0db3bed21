"""Performance."""

from pdrisk.ui.frame import finished_run, frame

with frame("Performance", "Performance"):
    finished_run()
