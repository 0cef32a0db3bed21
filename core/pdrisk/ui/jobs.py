"""The server's one launcher, and the list of stored runs."""

from dataclasses import dataclass

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.runs.job import Job, JobFolder, Status
from pdrisk.runs.launcher import Launcher
from pdrisk.runs.store import new_run_path, stored_runs


@st.cache_resource(show_spinner=False)
def launcher() -> Launcher:
    """Call it on a page from which training can start, so that the worker is warm by the click."""
    return Launcher()


def start(job: Job, cohort: Cohort) -> JobFolder:
    folder = JobFolder.create(new_run_path(), job, cohort)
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
            return f"Damaged run {self.folder.name}"
        made = f"{self.job.created.astimezone():%d %b %H:%M:%S}"
        state = "" if self.status == "finished" else f" ({self.status})"
        return f"{self.job.title} · {self.job.cohort_name} · {made}{state}"


def listed() -> list[Listed]:
    """Runs and comparisons, newest first."""
    return [Listed(folder, _job(folder), folder.status()) for folder in stored_runs()]


def _job(folder: JobFolder) -> Job | None:
    try:
        return folder.job()
    except InputError:
        return None
