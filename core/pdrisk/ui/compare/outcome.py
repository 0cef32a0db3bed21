"""The selected comparison: its progress while it runs, and what it found."""

from pathlib import Path

import streamlit as st

from pdrisk.charts.compare import styles_of
from pdrisk.charts.compare_curves import convergence_figure
from pdrisk.charts.live import held_still
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.results import Results
from pdrisk.plain_text import in_markdown
from pdrisk.runs.job import End, Status
from pdrisk.ui.compare.board import SEARCH_CAPTION, charts_card, download_cells, leaderboard_card
from pdrisk.ui.compare.cards import differences_card, verdict_card
from pdrisk.ui.compare.sections import chosen_class
from pdrisk.ui.frame import errors_shown
from pdrisk.ui.jobs import Listed, launcher
from pdrisk.ui.messages import SYNTHETIC
from pdrisk.ui.widgets import card, chart

TICK = 1.0  # seconds
_ENDINGS = {
    "stopped": ":material/stop_circle: **Stopped**",
    "failed": ":red[:material/error:] **Failed**",
    "interrupted": ":orange[:material/warning:] **Interrupted**",
}
_METHOD = (
    "The splits share patients, so they are not independent. The result rests on Nadeau and "
    "Bengio's corrected t-test, which allows for that, with Holm's correction over all pairs. "
    "Wilcoxon's signed-rank test, which papers often use, does not, and finds winners too easily."
)


def comparison_view(entry: Listed) -> None:
    comparison = _opened(entry.folder.path)
    plan = comparison.plan
    design = f"{plan.repeats} splits · {plan.contenders[0].recipe.effort} effort · seed {plan.seed}"
    st.caption(design + SYNTHETIC * comparison.job.synthetic)
    event = chosen_class(comparison.classes)
    if entry.status in ("queued", "running"):
        _watch(comparison, entry.status, event)
    elif entry.status == "finished":
        _finished(comparison, event)
    else:
        _unfinished(comparison, entry.status, event)


@st.cache_resource(max_entries=3, show_spinner=False)
def _opened(path: Path) -> Comparison:
    return Comparison(path)


@st.cache_resource(max_entries=6, show_spinner=False)
def _final_results(path: Path, event: int, end: str) -> Results:
    """`end` tells apart the attempts of a comparison whose failures were tried again."""
    return _opened(path).results(event)


def _finished(comparison: Comparison, event: int) -> None:
    results = _final_results(comparison.folder.path, event, repr(comparison.folder.end()))
    verdict_card(results.verdict)
    cut = leaderboard_card(results)
    if results.failures():
        _resume_button(comparison, "Try the failed ones again")
    charts_card(results, cut)
    first = results.plan.yardstick or results.ranking[0]
    differences_card(results.duels, results.ranking, first, "Splits", _METHOD)
    download_cells(results)


def _unfinished(comparison: Comparison, status: Status, event: int) -> None:
    results, end = comparison.results(event), comparison.folder.end() or End(outcome="stopped")
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        st.markdown(
            f"{_ENDINGS[status]} with {_count(results)}. {in_markdown(end.message)}  \n"
            ":small[:gray[Nothing is lost. The verdict waits for the last split, since stopping "
            "while one is ahead would favour it.]]",
            width="stretch",
        )
        _resume_button(comparison, "Resume")
    if any(not cell.error for cell in results.cells):
        charts_card(results, leaderboard_card(results))


def _resume_button(comparison: Comparison, label: str) -> None:
    if st.button(label, key="resume", type="primary", icon=":material/play_arrow:"):
        with errors_shown():
            launcher().submit(comparison.folder)
            st.rerun()


def _count(results: Results) -> str:
    return f"{len(results.cells):,} of {len(results.plan.places):,} models tested"


@st.fragment(run_every=TICK)
def _watch(comparison: Comparison, status: Status, event: int) -> None:
    folder = comparison.folder
    if folder.status() != status:
        st.rerun()
    results = comparison.results(event)
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        bar = st.empty()
        if st.button("Stop", key="stop-comparison", icon=":material/stop:"):
            with errors_shown():
                folder.stop()
        doing = "Waiting to start" if status == "queued" else _count(results)
        bar.progress(
            len(results.cells) / len(results.plan.places),
            f"**{'Stopping' if folder.should_stop() else doing}** · "
            ":gray[It goes on if you leave this page.]",
        )
    with card("How fast does each search improve?", SEARCH_CAPTION):
        _live_curves(comparison, results)
    leaderboard_card(results)


def _live_curves(comparison: Comparison, results: Results) -> None:
    steps, whole = comparison.steps(), results.whole_repeats
    panels = {}
    # The earliest split that is still open: its curves are the furthest along.
    if begun := {step.repeat for step in steps}:
        now = min(begun - set(whole), default=max(begun))
        panels[f"Split {now + 1}"] = results.convergence([now], steps)
    if whole:
        panels[f"Mean over finished splits ({len(whole)})"] = results.convergence(whole)
    if any(len(losses) for losses in panels.values()):
        figure = convergence_figure(panels, styles_of(results.plan.names))
        chart(held_still(figure), "compare-live")
    else:
        with st.container(height=360, border=False, vertical_alignment="center"):
            st.caption(
                "The curves appear once the first candidates are in.", text_alignment="center"
            )
