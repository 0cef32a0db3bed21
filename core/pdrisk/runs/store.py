"""The runs that the dashboard lists."""

import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pdrisk.errors import InputError
from pdrisk.files import delete_folder, make_folder
from pdrisk.locations import home
from pdrisk.runs.job import JobFolder

STOP_WAIT = 5.0  # seconds


def new_run_path(upload: str = "") -> Path:
    """Names sort by age. They end in the upload's key, so that a damaged run can still be traced."""
    make_folder(home())
    parts = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}", secrets.token_hex(2), upload
    return make_folder(home() / "runs") / "-".join(filter(None, parts))


def stored_runs() -> list[JobFolder]:
    """Newest first, damaged ones included."""
    return [JobFolder(path) for path in sorted((home() / "runs").glob("[!.]*/"), reverse=True)]


def delete_run(folder: JobFolder) -> None:
    if folder.is_held():  # Windows cannot delete a file that is open
        with suppress(InputError):
            folder.stop()
        deadline = time.monotonic() + STOP_WAIT
        while folder.is_held() and time.monotonic() < deadline:
            time.sleep(0.05)
    delete_folder(folder.path)
