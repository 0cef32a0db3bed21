"""The selected run: its progress while it trains, and how it ended."""

from collections.abc import Iterator
from functools import partial

import streamlit as st

from pdrisk.api.runs import JobFolder, RunEntry
from pdrisk.charts.elements import shares_chart
from pdrisk.evaluate.intervals import Estimate
from pdrisk.models import MODELS
from pdrisk.progress import Event
from pdrisk.storage.history import History
from pdrisk.storage.run import Run
from pdrisk.ui.caches import held
from pdrisk.ui.evaluation import evaluation_of
from pdrisk.ui.messages import job_line
from pdrisk.ui.navigation import go_to
from pdrisk.ui.runs import ending_card, finished_run, progress_card
from pdrisk.ui.together import again_with_others
from pdrisk.ui.train.curves import LiveCurves
from pdrisk.ui.train.form import download_recipe
from pdrisk.ui.widgets import card, chart, estimate_metric
from pdrisk.wording.risks import file_stem
from pdrisk.wording.settings import duration
from pdrisk.wording.verdict import short_verdict

AUC_HELP = (
    "How often a patient with the event is given a higher risk than one without, among patients "
    "whom the model never saw: 0.5 is a coin toss and 1 is perfect. With more than two outcomes, "
    "it is their average. The range is the 95% interval."
)


def result_card(run: Run) -> bool:
    """Whether its replay is under way."""
    auc = Estimate.from_json(run.metrics, "auc")
    metric = partial(estimate_metric, style=".2f", width="content")
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        metric(f"{auc_title(run)} on unseen patients", auc, help=AUC_HELP)
        if run.baseline_model in run.metrics:
            metric(
                MODELS[run.baseline_model].title,
                Estimate.from_json(run.metrics[run.baseline_model], "auc"),
                help="The classical risk score's AUC, on the same patients.",
            )
        with st.container(gap="xxsmall"):
            st.markdown(f"**{short_verdict(evaluation_of(run, run.view().event).verdict)}**")
            st.caption(_work_done(run))
        is_replayed = _replay_button(run.folder)
        if st.button(
            "See its performance",
            key="onward",
            type="primary",
            icon=":material/arrow_forward:",
            icon_position="right",
        ):
            go_to("Performance")
    return is_replayed


def blend_card(run: Run) -> None:
    if len(run.model.shares) > 1:
        with card(
            "What is the blend made of?",
            "Each kind of model is weighted by how well it did on validation patients.",
            "XGBoost and the random forest are two ways of combining many decision trees.",
        ):
            chart(shares_chart(run.model.shares), "blend-shares")


def auc_title(run: Run) -> str:
    return "Mean AUC" if "classes" in run.metrics else "AUC"


def _work_done(run: Run) -> str:
    if run.job.kind == "external":
        return "A saved model was tested, so there are no training curves."
    end, networks = run.folder.end(), run.metrics["networks_trained"]
    took = f" in {duration(end.seconds)}" if end else ""
    return f"Finished{took}" + (f", after training {networks:,} networks." if networks else ".")


TICK = 0.5  # seconds
_REPLAY_TICKS = 40
# Streamlit dims what a slow tick has not yet redrawn, which on a busy computer is a flicker.
_UNDIMMED = "<style>[data-stale=true] {opacity: 1 !important}</style>"


def live_view(entry: RunEntry) -> None:
    folder, job = entry.folder, entry.job or entry.folder.job()  # a damaged one says so
    if entry.status == "finished":
        run = finished_run()
        is_replayed = result_card(run)
        again_with_others(run)
        if is_replayed:
            st.html(_UNDIMMED)
            _replay(
                _in_parts(History.events(folder)), LiveCurves(job.recipe, History(), growing=True)
            )
        else:
            _final_curves(folder).draw()
        blend_card(run)
    else:
        st.caption(job_line(entry))
        if entry.under_way:
            st.html(_UNDIMMED)
            _watch(entry, LiveCurves(job.recipe, History(), growing=True))
        else:
            action = "Start again" if job.kind == "train" else ""
            ending_card(entry, "This run has no results.", action)
            _final_curves(folder).draw()
    download_recipe(job.recipe, file_stem(job))


@st.fragment(run_every=TICK)
def _watch(entry: RunEntry, curves: LiveCurves) -> None:
    """Every tick gets the same `curves`, and so reads only the progress that is new."""
    history = curves.history.update(entry.folder)
    progress_card(entry, history.share, history.doing)
    curves.draw()


def _replay_button(folder: JobFolder) -> bool:
    """Whether the run is being replayed. A demo ends too soon for an audience to see it learn."""
    state, history = st.session_state, _final_curves(folder).history
    if state.get("screen_before") != "Train" or state.get("replay") != folder.name:
        state.replay = None
    if len(history.generations) > 1 or history.epochs:
        label, then = ("End the replay", None) if state.replay else ("Replay", folder.name)
        st.button(
            label,
            "replay-button",
            icon=":material/replay:",
            on_click=partial(state.update, replay=then),
        )
    return bool(state.replay)


@st.fragment(run_every=TICK)
def _replay(parts: Iterator[list[Event]], curves: LiveCurves) -> None:
    if (part := next(parts, None)) is None:
        st.session_state.replay = None
        st.rerun()
    for event in part:
        curves.history.add(event)
    st.markdown(
        ":violet-badge[:material/replay: Replay] This run has finished. Its curves are drawn again as they grew."
    )
    curves.draw()


def _in_parts(events: list[Event]) -> Iterator[list[Event]]:
    step = -(-len(events) // _REPLAY_TICKS)
    return (events[first : first + step] for first in range(0, len(events), step))


def _final_curves(folder: JobFolder) -> LiveCurves:
    """The end tells apart the attempts of a run that was started again."""

    def read() -> LiveCurves:
        return LiveCurves(folder.job().recipe, History().update(folder), growing=False)

    return held(("curves", folder.path, end), read) if (end := folder.end()) else read()
