"""The stored runs: open one, or delete it."""

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.evaluate.intervals import Estimate
from pdrisk.plain_text import in_markdown
from pdrisk.runs.job import Status
from pdrisk.runs.run import Run
from pdrisk.runs.store import delete_run
from pdrisk.ui.frame import errors_shown, go_to
from pdrisk.ui.jobs import Listed, forget, listed
from pdrisk.ui.messages import SYNTHETIC
from pdrisk.ui.selection import select, selection
from pdrisk.ui.train.result import AUC_HELP
from pdrisk.ui.train.sections import UNDER_WAY, watch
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
    with actions.container(horizontal=True, horizontal_alignment="right", wrap=False):
        if entry.job is not None and st.button("Open", f"open-{entry.folder.name}"):
            _open(entry, is_comparison=entry.job.kind == "compare")
        with st.popover("Delete", type="tertiary", key=f"ask-{entry.folder.name}"):
            _confirm_deletion(entry)


def _description(entry: Listed) -> str:
    if (job := entry.job) is None:
        return in_markdown(entry.label)
    detail = in_markdown(f"{job.cohort_name} · {job.created.astimezone():%d %b %Y, %H:%M}")
    return f"**{in_markdown(job.title)}**  \n:small[{detail}]" + SYNTHETIC * job.synthetic


def _state(entry: Listed) -> str:
    if entry.job is None:
        return _DAMAGED
    if entry.status != "finished" or entry.job.kind == "compare":
        return _BADGES[entry.status]
    try:
        auc = Estimate.from_json(Run(entry.folder.path).metrics, "auc")
    except InputError:
        return _DAMAGED
    return f"{_BADGES['finished']} &nbsp; AUC {auc.text()}"


def _open(entry: Listed, is_comparison: bool) -> None:
    if is_comparison:
        select(comparison=entry.folder.name)
        go_to("Compare")
    if entry.status != "finished":
        watch(entry.folder)
    select(run=entry.folder.name)
    go_to("Performance")


def _confirm_deletion(entry: Listed) -> None:
    st.markdown("Delete this run, with its model and its copy of the patients?")
    st.caption("This cannot be undone. An uploaded file stays until you delete it on Cohort.")
    if st.button("Delete for good", f"delete-{entry.folder.name}", type="primary"):
        with errors_shown():
            delete_run(entry.folder)
            forget()
            if selection().run == entry.folder.name:
                select(run="")
            st.rerun()
