"""The stored runs: open one, or delete it."""

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.evaluate.intervals import Estimate
from pdrisk.plain_text import in_markdown
from pdrisk.runs.job import UNDER_WAY, Status
from pdrisk.runs.run import Run
from pdrisk.ui.job_cards import delete_button
from pdrisk.ui.jobs import Listed, listed
from pdrisk.ui.messages import SYNTHETIC
from pdrisk.ui.navigation import go_to
from pdrisk.ui.selection import select
from pdrisk.ui.train.result import AUC_HELP, auc_title
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import card

RECENT = 5
TICK = 3  # seconds
_BADGES: dict[Status, str] = {
    "finished": ":green-badge[:material/check: Finished]",
    "running": ":blue-badge[:material/autorenew: Training]",
    "queued": ":gray-badge[:material/schedule: Waiting]",
    "stopped": ":gray-badge[:material/stop: Stopped]",
    "interrupted": ":orange-badge[:material/warning: Interrupted]",
    "failed": ":red-badge[:material/error: Failed]",
}
_DAMAGED = ":red-badge[:material/error: Damaged]"


def recent_runs() -> None:
    entries = listed()
    if not entries:
        return
    with card("Recent runs", help=f"AUC: {AUC_HELP}"):
        every = len(entries) > RECENT and st.toggle(f"Show all {len(entries)}", key="every-run")
        for entry in entries if every else entries[:RECENT]:
            _row(entry)
    if under_way := [entry for entry in entries if entry.status in UNDER_WAY]:
        _redraw_on_change(under_way)


@st.fragment(run_every=TICK)
def _redraw_on_change(entries: list[Listed]) -> None:
    if any(entry.folder.status() != entry.status for entry in entries):
        st.rerun()


def _row(entry: Listed) -> None:
    name, state, actions = st.columns([5, 3, 2], vertical_alignment="center")
    name.markdown(_description(entry))
    state.markdown(_state(entry))
    with actions.container(horizontal=True, horizontal_alignment="right"):
        if entry.job is not None and st.button("Open", f"open-{entry.folder.name}"):
            _open(entry, is_comparison=entry.job.kind == "compare")
        delete_button(entry)


def _description(entry: Listed) -> str:
    if (job := entry.job) is None:
        return in_markdown(entry.label)
    detail = in_markdown(f"{job.cohort_name} · {job.created.astimezone():%d %b %Y, %H:%M}")
    kind = "Comparison: " * (job.kind == "compare")
    return f"**{kind}{in_markdown(job.title)}**  \n:small[{detail}]" + SYNTHETIC * job.synthetic


def _state(entry: Listed) -> str:
    if entry.job is None:
        return _DAMAGED
    if entry.status != "finished" or entry.job.kind == "compare":
        return _BADGES[entry.status]
    try:
        run = Run(entry.folder.path)
        auc = Estimate.from_json(run.metrics, "auc")
    except InputError:
        return _DAMAGED
    return f"{_BADGES['finished']} &nbsp; {auc_title(run)} {auc.text()}"


def _open(entry: Listed, is_comparison: bool) -> None:
    if is_comparison:
        select(comparison=entry.folder.name)
        go_to("Compare")
    if entry.status != "finished":
        watch(entry.folder)
    select(run=entry.folder.name)
    go_to("Performance")
