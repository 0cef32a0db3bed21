"""The selected run: its progress while it trains, and how it ended."""

from pathlib import Path

import streamlit as st

from pdrisk.runs.history import History
from pdrisk.runs.job import UNDER_WAY, JobFolder, Status
from pdrisk.ui.chosen_run import finished_run
from pdrisk.ui.job_cards import ending_card, progress_card
from pdrisk.ui.jobs import Listed
from pdrisk.ui.messages import job_line
from pdrisk.ui.train.curves import Curves
from pdrisk.ui.train.form import download_recipe
from pdrisk.ui.train.result import blend_card, result_card

TICK = 0.5  # seconds
# Streamlit dims what a slow tick has not yet redrawn, which on a busy computer is a flicker.
_UNDIMMED = "<style>[data-stale=true] {opacity: 1 !important}</style>"


def live_view(entry: Listed) -> None:
    folder, job = entry.folder, entry.job or entry.folder.job()  # a damaged one says so
    if entry.status == "finished":
        run = finished_run()
        result_card(run)
        _final_curves(folder).draw()
        blend_card(run)
    else:
        st.caption(job_line(job))
        if entry.status in UNDER_WAY:
            st.html(_UNDIMMED)
            _watch(folder, entry.status, Curves(job.recipe, History(), growing=True))
        else:
            action = "Start again" * (job.kind == "train")
            ending_card(folder, entry.status, "This run has no results.", action)
            _final_curves(folder).draw()
    download_recipe(job.recipe)


@st.fragment(run_every=TICK)
def _watch(folder: JobFolder, status: Status, curves: Curves) -> None:
    """Every tick gets the same `curves`, and so reads only the progress that is new."""
    history = curves.history.update(folder)
    progress_card(folder, status, history.share, history.doing)
    curves.draw()


def _final_curves(folder: JobFolder) -> Curves:
    end = folder.end()
    return _curves_until(folder.path, end.seconds) if end else _read_curves(folder)


@st.cache_resource(max_entries=3, show_spinner=False)
def _curves_until(path: Path, seconds: float) -> Curves:
    """`seconds` tells apart the attempts of a run that was started again."""
    return _read_curves(JobFolder(path))


def _read_curves(folder: JobFolder) -> Curves:
    return Curves(folder.job().recipe, History().update(folder), growing=False)
