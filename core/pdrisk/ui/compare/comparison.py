"""The selected comparison: its progress while it runs, its leaderboard and its charts."""

import pandas as pd
import streamlit as st

from pdrisk.api.runs import RunEntry
from pdrisk.charts.comparison import (
    box_figure,
    convergence_figure,
    heatmap_figure,
    learning_curve_figure,
    styles_of,
)
from pdrisk.charts.live import held_still
from pdrisk.compare.cell import MEASURES, Cut, column
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.results import Results, mean_and_sd
from pdrisk.support.plain_text import csv_bytes, in_markdown
from pdrisk.ui.caches import held
from pdrisk.ui.clicks import key_while
from pdrisk.ui.compare import cards
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import marked_if_synthetic
from pdrisk.ui.runs import delete_button, ending_card, progress_card, rename_button, restart_button
from pdrisk.ui.selection import selection, selector
from pdrisk.ui.widgets import (
    awaiting,
    card,
    chart,
    class_choice,
    file_name,
    lasting,
    name_files_after,
    one_of,
    section_choice,
)
from pdrisk.wording.comparison import methods
from pdrisk.wording.risks import file_stem

RESULTS, NEW, RUNS = "Results", "New comparison", "Finished runs"


def chosen_section(any_stored: bool) -> str:
    """Results, unless the user has turned elsewhere since that comparison was selected."""
    sections = [RESULTS, NEW, RUNS] if any_stored else [NEW, RUNS]
    key = key_while("compare-section", (selection().comparison, any_stored))
    return section_choice("Section", sections, key)


def chosen_comparison(stored: list[RunEntry]) -> RunEntry:
    by_name = {one.folder.name: one for one in stored}
    entry = by_name.get(selection().comparison, stored[0])
    with st.container(horizontal=True, vertical_alignment="center"):
        names = {name: one.label for name, one in by_name.items()}
        selector("comparison", "Comparison", names, entry.folder.name, label_visibility="collapsed")
        rename_button(entry, "compare")
        delete_button(entry)
    return entry


def chosen_class(classes: tuple[str, ...]) -> int:
    event = class_choice(classes, f"compare-class-{len(classes)}")
    if len(classes) > 2:
        st.caption("It applies to every figure but the AUC, which is the mean over the outcomes.")
    return event


_CUTS: dict[Cut, str] = {
    "": "Youden's threshold",
    "_at_half": "50% risk",
    "_at_half_score": "50% score",
}
_CUT_HELP = (
    "Each model finds its own Youden's threshold on its training patients. The score is the "
    "model's output before calibration: papers usually cut it at 50%, where a weighted loss flags "
    "many more patients. AUC and calibration need no threshold."
)
SEARCH_CAPTION = (
    "Lower is better. This loss is measured inside the training patients, so a lower curve need "
    "not mean a better model for new ones."
)
_MEAN_AND_SD_WIDTH = 112  # pixels; a table that fills in keeps the widths that it began with
SPREAD, HEATMAP, SEARCH, LEARNING = "Spread", "Heatmap", "Search", "Learning curve"


def leaderboard_card(results: Results) -> Cut:
    with card(
        "How did each do?",
        "Mean ± standard deviation over the splits that all have had. The best AUC is first, and "
        "any that failed on a split is last. "
        "Scroll sideways for more, and point at a heading for its meaning.",
    ):
        start: Cut = "_at_half_score" if results.plan.study == "loss" else ""
        key = f"compare-cut-{start}"
        cut = one_of(
            "Flag patients at", _CUTS, key, default=start, format_func=_CUTS.get, help=_CUT_HELP
        )
        board = results.leaderboard(cut)
        splits = [
            f"{done} of {results.plan.repeats}" + (f", {failed} failed" if failed else "")
            for done, failed in zip(board["repeats"], board["failed"], strict=True)
        ]
        rows = {"Contender": board["contender"], "Splits": splits}
        rows |= {one.title: mean_and_sd(board, name) for name, one in MEASURES.items()}
        cards.measures_table(pd.DataFrame(rows), "leaderboard", _MEAN_AND_SD_WIDTH)
        for failure in results.failures():
            st.caption(f":red[:material/error:] {in_markdown(failure)}")
    return cut


def _search_charts(comparison: Comparison, results: Results, growing: bool) -> None:
    losses, whole, panels = comparison.losses, results.whole_repeats, {}
    steps = comparison.steps() if growing else []
    # The earliest split that is still open: its curves are the furthest along.
    if begun := {step.repeat for step in steps}:
        now = min(begun - set(whole), default=max(begun))
        panels[f"Split {now + 1}"] = results.convergence([now], steps)
    if whole:
        panels[f"Mean over finished splits ({len(whole)})"] = results.convergence(whole)
    # Losses of different kinds are on different scales, so each gets a chart of its own.
    by_loss: dict[str, dict[str, pd.DataFrame]] = {}
    for title, curves in panels.items():
        for loss in dict.fromkeys(losses[name] for name in curves):
            own = [name for name in curves if losses[name] == loss]
            by_loss.setdefault(loss, {})[title] = curves[own]
    for loss, drawn in by_loss.items():
        figure = convergence_figure(drawn, styles_of(results.plan.names), loss)
        chart(held_still(figure) if growing else figure, f"compare-search-{loss}")
    if not by_loss:
        awaiting("The curves appear once the first candidates are in.", 360)


def charts_card(comparison: Comparison, results: Results, cut: Cut) -> None:
    styles, searched = styles_of(results.plan.names), any(cell.steps for cell in results.cells)
    views = [SPREAD, HEATMAP, *cards.OVERLAYS]
    if results.plan.study == "learning-curve":
        views.insert(0, LEARNING)
    if searched and results.whole_repeats:
        views.append(SEARCH)
    with card("Where do they differ?"):
        view = section_choice("Chart", views, f"compare-chart-{views[0]}")
        if view == LEARNING:
            st.caption(
                "A curve that is still rising suggests that more patients would help. "
                "Bars are one standard deviation."
            )
            chart(learning_curve_figure(results), "compare-learning")
        elif view == SPREAD:
            name = lasting(st.selectbox)(
                "Measure",
                MEASURES,
                format_func=lambda name: MEASURES[name].title,
                key="compare-measure",
                width=240,
            )
            st.caption(f"{MEASURES[name].meaning} Each dot is one split.")
            scores = results.scores(column(name, cut))[results.ranking]
            chart(box_figure(scores, styles, MEASURES[name].title), "compare-boxes")
        elif view == HEATMAP:
            st.caption(
                "The best in a column is bold. Blue is better than its middle, and orange worse."
            )
            chart(heatmap_figure(results.leaderboard(cut)), "compare-heatmap")
        elif view == SEARCH:
            st.caption(SEARCH_CAPTION)
            _search_charts(comparison, results, growing=False)
        else:
            cards.overlay(view, results.curves(), styles)


TICK = 1.0  # seconds
_METHOD = (
    "The splits share patients, so they are not independent. The result rests on Nadeau and "
    "Bengio's corrected t-test, which allows for that, with Holm's correction over these tests. "
    "Wilcoxon's signed-rank test, which papers often use, does not, and finds winners too easily."
)


def comparison_view(entry: RunEntry) -> None:
    comparison = held(("comparison", entry.folder.path), entry.comparison)
    plan = comparison.plan
    name_files_after(file_stem(comparison.job))
    design = f"{plan.repeats} splits · {plan.contenders[0].recipe.effort} effort · seed {plan.seed}"
    st.caption(marked_if_synthetic(f"{methods(plan)} · {design}", comparison.job.synthetic))
    event = chosen_class(comparison.classes)
    if entry.under_way:
        _watch(comparison, entry, event)
    elif entry.status == "finished":
        _finished(comparison, entry, event)
    else:
        _unfinished(comparison, entry, event)


def _finished(comparison: Comparison, entry: RunEntry, event: int) -> None:
    # The end tells apart the attempts of a comparison whose failures were tried again.
    key = "results", comparison.folder.path, event, comparison.folder.end()
    results = held(key, lambda: comparison.results(event))
    cards.verdict_card(results.verdict)
    cut = leaderboard_card(results)
    if results.failures():
        restart_button(entry, "Try the failed ones again")
    charts_card(comparison, results, cut)
    first = results.verdict.leader or results.ranking[0]
    cards.differences_card(results.pairwise_tests, results.ranking, first, "Splits", _METHOD)
    download(
        "Download every split's figures",
        lambda: csv_bytes(results.table),
        file_name("cells", "csv"),
    )


def _unfinished(comparison: Comparison, entry: RunEntry, event: int) -> None:
    results = comparison.results(event)
    left = (
        f"{results.plan.extent(len(results.cells))}, and nothing is lost. The verdict waits for "
        "the last split, since stopping while one is ahead would favour it."
    )
    ending_card(entry, left, "Resume")
    if any(not cell.error for cell in results.cells):
        charts_card(comparison, results, leaderboard_card(results))


@st.fragment(run_every=TICK)
def _watch(comparison: Comparison, entry: RunEntry, event: int) -> None:
    results = comparison.results(event)
    share = len(results.cells) / len(results.plan.places)
    progress_card(entry, share, results.plan.extent(len(results.cells)))
    with card("How fast does each search improve?", SEARCH_CAPTION):
        _search_charts(comparison, results, growing=True)
    leaderboard_card(results)
