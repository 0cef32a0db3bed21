"""The order of the screen's parts."""

from pdrisk.ui.frame import frame
from pdrisk.ui.home.recent import recent_runs
from pdrisk.ui.home.welcome import hero, promises, tour_card, ways_to_begin
from pdrisk.ui.jobs import launcher
from pdrisk.ui.widgets import preload_charts


def home_screen() -> None:
    with frame("Home"):
        launcher()
        hero()
        ways_to_begin()
        promises()
        tour_card()
        recent_runs()
        preload_charts()
