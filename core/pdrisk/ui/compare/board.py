"""A comparison's leaderboard, and the charts behind it."""

import pandas as pd
import streamlit as st

from pdrisk.charts.compare import box_figure, heatmap_figure, styles_of
from pdrisk.charts.compare_curves import convergence_figure, learning_curve_figure
from pdrisk.compare.measures import MEASURES, Cut, column
from pdrisk.compare.results import Results, mean_and_sd
from pdrisk.plain_text import in_markdown
from pdrisk.ui.compare.cards import OVERLAYS, measures_table, overlay
from pdrisk.ui.widgets import card, chart, section_choice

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
        "Mean ± standard deviation over the splits, best AUC first. "
        "Scroll sideways for more, and point at a heading for its meaning.",
    ):
        start: Cut = "_at_half_score" if results.plan.study == "loss" else ""
        cut: Cut = st.segmented_control(
            "Flag patients at",
            list(_CUTS),
            default=start,
            format_func=_CUTS.__getitem__,
            required=True,
            help=_CUT_HELP,
        )
        board = results.leaderboard(cut)
        splits = [
            f"{done} of {results.plan.repeats}" + f", {failed} failed" * bool(failed)
            for done, failed in zip(board["repeats"], board["failed"], strict=True)
        ]
        rows = {"Contender": board["contender"], "Splits": splits}
        rows |= {one.title: mean_and_sd(board, name) for name, one in MEASURES.items()}
        measures_table(pd.DataFrame(rows), "leaderboard", _MEAN_AND_SD_WIDTH)
        for failure in results.failures():
            st.caption(f":red[:material/error:] {in_markdown(failure)}")
    return cut


def charts_card(results: Results, cut: Cut) -> None:
    styles, searched = styles_of(results.plan.names), any(cell.steps for cell in results.cells)
    views = [LEARNING] * (results.plan.study == "learning-curve")
    views += [SPREAD, HEATMAP, *OVERLAYS] + [SEARCH] * (searched and bool(results.whole_repeats))
    with card("Where do they differ?"):
        view = section_choice("Chart", views, f"compare-chart-{views[0]}")
        if view == LEARNING:
            st.caption(
                "A curve that is still rising suggests that more patients would help. "
                "Bars are one standard deviation."
            )
            chart(learning_curve_figure(results), "compare-learning")
        elif view == SPREAD:
            name = st.selectbox(
                "Measure", MEASURES, format_func=lambda name: MEASURES[name].title, width=240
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
            whole = results.whole_repeats
            panel = {f"Mean over splits ({len(whole)})": results.convergence(whole)}
            chart(convergence_figure(panel, styles), "compare-search")
        else:
            overlay(view, results.curves(), styles)
