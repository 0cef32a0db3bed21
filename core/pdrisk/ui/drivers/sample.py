"""The sample of a run's patients whose risks are explained."""

from pdrisk.runs.drivers import Drivers, drivers
from pdrisk.runs.run import Run
from pdrisk.ui.once import worked_out_once


def explained_sample(run: Run, event: int) -> Drivers:
    return worked_out_once(
        ("drivers", run.folder.path, event),
        "Working out each patient's reasons. This is done once.",
        lambda progress: drivers(run, event, progress=progress),
    )
