"""The selected comparison: its progress while it runs, and what it found."""

from pathlib import Path

import streamlit as st

from pdrisk.charts.compare import styles_of
from pdrisk.charts.compare_curves import convergence_figure
from pdrisk.charts.live import held_still
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.results import Results
from pdrisk.plain_text import csv_bytes
from pdrisk.runs.job import UNDER_WAY, Status
from pdrisk.ui.compare.board import SEARCH_CAPTION, charts_card, leaderboard_card
from pdrisk.ui.compare.cards import differences_card, verdict_card
from pdrisk.ui.compare.sections import chosen_class
from pdrisk.ui.job_cards import ending_card, progress_card, restart_button
from pdrisk.ui.jobs import Listed
from pdrisk.ui.messages import SYNTHETIC
from pdrisk.ui.widgets import card, chart, download

TICK = 1.0  # seconds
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
    if entry.status in UNDER_WAY:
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
        restart_button(comparison.folder, "Try the failed ones again")
    charts_card(results, cut)
    first = results.plan.yardstick or results.ranking[0]
    differences_card(results.duels, results.ranking, first, "Splits", _METHOD)
    download("Download every split's figures", lambda: csv_bytes(results.table), "cells.csv")


def _unfinished(comparison: Comparison, status: Status, event: int) -> None:
    results = comparison.results(event)
    left = (
        f"{results.plan.extent(len(results.cells))}, and nothing is lost. The verdict waits for "
        "the last split, since stopping while one is ahead would favour it."
    )
    ending_card(comparison.folder, status, left, "Resume")
    if any(not cell.error for cell in results.cells):
        charts_card(results, leaderboard_card(results))


@st.fragment(run_every=TICK)
def _watch(comparison: Comparison, status: Status, event: int) -> None:
    results = comparison.results(event)
    share = len(results.cells) / len(results.plan.places)
    progress_card(comparison.folder, status, share, results.plan.extent(len(results.cells)))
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
