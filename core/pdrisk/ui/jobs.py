"""The server's one launcher, and the list of stored runs."""

import threading
from dataclasses import dataclass
from functools import cache

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.runs.job import Job, JobFolder, Status
from pdrisk.runs.launcher import Launcher
from pdrisk.runs.store import new_run_path, stored_runs

# Not one of Streamlit's caches: clearing those must not start a second worker.
_launcher = cache(Launcher)
_one_at_a_time = threading.Lock()


def launcher() -> Launcher:
    """Call it on a page from which training can start, so that the worker is warm by the click."""
    with _one_at_a_time:
        return _launcher()


def start(job: Job, cohort: Cohort) -> JobFolder:
    folder = JobFolder.create(new_run_path(cohort.source), job, cohort)
    launcher().submit(folder)
    return folder


@dataclass(frozen=True)
class Listed:
    folder: JobFolder
    job: Job | None  # None: its folder is damaged
    status: Status

    @property
    def label(self) -> str:
        """Plain text."""
        if self.job is None:
            return f"Damaged run {self.folder.name[:15]}"  # when it was made
        made = f"{self.job.created.astimezone():%d %b %H:%M:%S}"
        state = "" if self.status == "finished" else f" ({self.status})"
        return f"{self.job.label} · {made}{state}"


def listed() -> list[Listed]:
    """Runs and comparisons, newest first."""
    return [Listed(folder, _job(folder), folder.status()) for folder in stored_runs()]


def _job(folder: JobFolder) -> Job | None:
    try:
        return folder.job()
    except InputError:
        return None


def forget() -> None:
    """After a deletion: drop every cached copy of patients' data from the server's memory."""
    st.cache_data.clear()
    st.cache_resource.clear()
