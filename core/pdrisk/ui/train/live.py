"""The selected run: its progress while it trains, and how it ended."""

from pathlib import Path

import streamlit as st

from pdrisk.plain_text import in_markdown
from pdrisk.runs.history import History
from pdrisk.runs.job import JobFolder, Status
from pdrisk.ui.frame import errors_shown, finished_run
from pdrisk.ui.jobs import Listed, launcher
from pdrisk.ui.messages import SYNTHETIC
from pdrisk.ui.train.curves import Curves
from pdrisk.ui.train.form import download_recipe
from pdrisk.ui.train.result import blend_card, result_card
from pdrisk.ui.train.sections import UNDER_WAY

TICK = 0.5  # seconds
# Streamlit dims what a slow tick has not yet redrawn, which on a busy computer is a flicker.
_UNDIMMED = "<style>[data-stale=true] {opacity: 1 !important}</style>"
_ENDINGS = {
    "stopped": ":material/stop_circle: **This run was stopped**, so it has no results.",
    "failed": ":red[:material/error:] **This run failed.**",
    "interrupted": ":orange[:material/warning:] **This run was interrupted** before it finished. "
    "The dashboard may have been closed, or the computer may have run out of memory.",
}


def live_view(entry: Listed) -> None:
    folder, job = entry.folder, entry.job or entry.folder.job()  # a damaged one says so
    if entry.status == "finished":
        run = finished_run()
        result_card(run)
        _final_curves(folder).draw()
        blend_card(run)
    else:
        st.caption(in_markdown(f"{job.title} · {job.cohort_name}") + SYNTHETIC * job.synthetic)
        if entry.status in UNDER_WAY:
            st.html(_UNDIMMED)
            _watch(folder, entry.status, Curves(job.recipe, History(), growing=True))
        else:
            _ending_card(folder, entry.status, can_restart=job.kind == "train")
            _final_curves(folder).draw()
    download_recipe(job.recipe)


@st.fragment(run_every=TICK)
def _watch(folder: JobFolder, status: Status, curves: Curves) -> None:
    """Every tick gets the same `curves`, and so reads only the progress that is new."""
    if folder.status() != status:
        st.rerun()
    history = curves.history.update(folder)
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        doing = st.empty()
        if st.button("Stop", key="stop", icon=":material/stop:"):
            with errors_shown():
                folder.stop()
        doing.progress(history.share, _doing(folder, status, history))
    curves.draw()


def _doing(folder: JobFolder, status: Status, history: History) -> str:
    if folder.should_stop():
        return "**Stopping**"
    if status == "queued":
        return (
            "**Waiting to start** · :gray[Runs train one at a time, and the first needs a moment.]"
        )
    return (
        f"**{history.doing}** · {history.share:.0%} done · "
        ":gray[Training goes on if you leave this page.]"
    )


def _ending_card(folder: JobFolder, status: Status, can_restart: bool) -> None:
    end = folder.end()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        st.markdown(
            f"{_ENDINGS[status]} {in_markdown(end.message if end else '')}", width="stretch"
        )
        again = can_restart and st.button(
            "Start again", key="again", type="primary", icon=":material/replay:"
        )
    if again:
        with errors_shown():
            launcher().submit(folder)
            st.rerun()


def _final_curves(folder: JobFolder) -> Curves:
    end = folder.end()
    return _curves_until(folder.path, end.seconds) if end else _read_curves(folder)


@st.cache_resource(max_entries=3, show_spinner=False)
def _curves_until(path: Path, seconds: float) -> Curves:
    """`seconds` tells apart the attempts of a run that was started again."""
    return _read_curves(JobFolder(path))


def _read_curves(folder: JobFolder) -> Curves:
    return Curves(folder.job().recipe, History().update(folder), growing=False)
