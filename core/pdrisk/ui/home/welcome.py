"""The Home screen: what this is, the ways to begin, and the recent runs."""

from importlib.resources import files

import streamlit as st

from pdrisk import api
from pdrisk.api.runs import JobFolder, RunEntry, listed_runs
from pdrisk.api.stored import Upload
from pdrisk.demo import DEMOS, renal
from pdrisk.errors import InputError
from pdrisk.evaluate.intervals import Estimate
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.presets import make_recipe
from pdrisk.training.recipe import Recipe
from pdrisk.ui.cohorts import assembled
from pdrisk.ui.frame import frame
from pdrisk.ui.home.backup import backup_card
from pdrisk.ui.messages import SYNTHETIC, marked_if_synthetic
from pdrisk.ui.navigation import SCREENS, go_to, go_to_upload
from pdrisk.ui.runs import delete_button, rename_button
from pdrisk.ui.selection import select
from pdrisk.ui.tour import STEPS
from pdrisk.ui.train.live import AUC_HELP, auc_title
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import card, for_readers, lasting, offer, preload_charts
from pdrisk.wording.risks import run_subject

_HERO_PATIENTS = 55  # figures in the picture
TOURED = "pd-unit"
ONE_CLICK = {  # each demo's icon and recipe
    TOURED: (":material/groups:", Recipe(effort="quick")),
    "pd-cardio": (":material/cardiology:", Recipe()),
    "pd-peritonitis": (":material/nephrology:", make_recipe("peritonitis-lstm", effort="quick")),
}


def hero() -> None:
    page = (files(__package__) / "hero.html").read_text(encoding="utf-8")
    st.html(page.replace("<!-- patients -->", "<i></i>" * _HERO_PATIENTS))


def ways_to_begin() -> None:
    *demos, own = st.container(key="four-abreast").columns(len(ONE_CLICK) + 1)
    for column, (name, (icon, recipe)) in zip(demos, ONE_CLICK.items(), strict=True):
        with column:
            title = f"{icon} {DEMOS[name].title}"
            if offer(title, DEMOS[name].summary, "Train this demo", f"demo-{name}", type="primary"):
                watch(_start_demo(name, recipe))
    with own:
        text = "Upload your unit's export as it is. The clinic list and the audit need no model."
        if offer(":material/upload_file: Your own patients", text, "Use my own cohort", "own"):
            go_to_upload()


def renal_card() -> None:
    """It opens on Cohort, where the question is chosen."""
    demo = DEMOS[renal.NAME]
    with st.container(border=True, horizontal=True, wrap=False, vertical_alignment="center"):
        st.container().markdown(
            f":material/timeline: **{demo.title}**{SYNTHETIC}  \n{demo.summary}"
        )
        if st.button("Open this demo", f"demo-{renal.NAME}"):
            _select_demo(renal.NAME)
            go_to("Cohort")


def tour_card() -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader("New here? Take the five-minute tour", anchor=False)
            begun = st.button("Start the tour", key="tour", icon=":material/explore:")
        for column, (number, step) in zip(st.columns(len(STEPS)), enumerate(STEPS, 1), strict=True):
            with column.container(gap="xxsmall"):
                st.page_link(SCREENS[step.screen].script, label=f"**{number}. {step.title}**")
                st.caption(step.look_at)
    if begun:
        # Untuned, so that the first stop has a model within seconds.
        folder = _start_demo(TOURED, Recipe(optimizer="none", effort="quick"))
        select(run=folder.name, tour=folder.name, tour_step=0)
        go_to(STEPS[0].screen)


def promises() -> None:
    private, limits = st.columns(2, gap="medium")
    private.caption(
        ":material/lock: **Your data stays on this computer.** Nothing is sent anywhere, and you "
        "can delete every cohort and run whenever you like."
    )
    limits.caption(
        f":material/info: **{NOT_A_DEVICE}** The demos' patients are made up by a program, and "
        "prove nothing about real ones."
    )


def _select_demo(name: str) -> Upload:
    with st.spinner("Making the synthetic patients"):
        upload = api.store_demo(name)
    select(upload=upload.key)
    return upload


def _start_demo(name: str, recipe: Recipe) -> JobFolder:
    return api.start_training(assembled(_select_demo(name))[0], recipe)


RECENT = 5
TICK = 3  # seconds
_BADGES = {
    "finished": ":green-badge[:material/check: Finished]",
    "running": ":blue-badge[:material/autorenew: Training]",
    "queued": ":gray-badge[:material/schedule: Waiting]",
    "stopped": ":gray-badge[:material/stop: Stopped]",
    "interrupted": ":orange-badge[:material/warning: Interrupted]",
    "failed": ":red-badge[:material/error: Failed]",
}
_DAMAGED = ":red-badge[:material/error: Damaged]"


def recent_runs() -> None:
    entries = listed_runs()
    if not entries:
        return
    with card("Recent runs", help=f"AUC: {AUC_HELP}"):
        every = len(entries) > RECENT and lasting(st.toggle)(
            f"Show all {len(entries)}", key="every-run"
        )
        for entry in entries if every else entries[:RECENT]:
            _row(entry)
    if under_way := [entry for entry in entries if entry.under_way]:
        _redraw_on_change(under_way)


@st.fragment(run_every=TICK)
def _redraw_on_change(entries: list[RunEntry]) -> None:
    if any(entry.folder.status() != entry.status for entry in entries):
        st.rerun()


def _row(entry: RunEntry) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.container().markdown(_description(entry))
        st.markdown(_state(entry), width=165)
        if entry.job is not None and st.button(
            for_readers("Open", entry.label), f"open-{entry.folder.name}"
        ):
            _open(entry)
        rename_button(entry, "home")
        delete_button(entry)


def _description(entry: RunEntry) -> str:
    if (job := entry.job) is None:
        return in_markdown(entry.label)
    detail = in_markdown(f"{job.title} · {job.created.astimezone():%d %b %Y, %H:%M}")
    name = in_markdown(entry.folder.given_name() or run_subject(job))
    if entry.is_comparison:
        name = f"Comparison: {name}"
    return marked_if_synthetic(f"**{name}**  \n:small[{detail}]", job.synthetic)


def _state(entry: RunEntry) -> str:
    if entry.job is None:
        return _DAMAGED
    if entry.status != "finished" or entry.is_comparison:
        return _BADGES[entry.status]
    try:
        run = api.open_run(entry.folder.path)
        auc = Estimate.from_json(run.metrics, "auc")
    except InputError:
        return _DAMAGED
    return f"{_BADGES['finished']}  \n:small[{auc_title(run)} {auc.text()}]"


def _open(entry: RunEntry) -> None:
    if entry.is_comparison:
        select(comparison=entry.folder.name)
        go_to("Compare")
    if entry.status != "finished":
        watch(entry.folder)
    select(run=entry.folder.name)
    go_to("Performance")


def home_screen() -> None:
    with frame("Home"):
        api.launcher()
        hero()
        ways_to_begin()
        renal_card()
        promises()
        tour_card()
        recent_runs()
        backup_card()
        preload_charts()
