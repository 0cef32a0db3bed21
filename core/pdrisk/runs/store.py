"""The runs that the dashboard lists."""

import secrets
import shutil
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pdrisk.errors import InputError
from pdrisk.files import make_folder, unwritable
from pdrisk.locations import home
from pdrisk.runs.job import JobFolder

STOP_WAIT = 5.0  # seconds


def new_run_path() -> Path:
    """Names sort by age."""
    make_folder(home())
    return (
        make_folder(home() / "runs")
        / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}"
    )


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


def delete_folder(path: Path) -> None:
    try:
        shutil.rmtree(path)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise unwritable(path, error) from error
