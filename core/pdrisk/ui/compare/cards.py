"""The cards that a comparison and a set of finished runs both show."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from pdrisk.charts.comparison import (
    Styles,
    calibration_overlay,
    decision_overlay,
    differences_figure,
    roc_overlay,
)
from pdrisk.compare.cell import MEASURES, Curves
from pdrisk.compare.significance import PairwiseTest, against
from pdrisk.compare.standings import Standings
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.widgets import SQUARISH, card, chart, lasting, whole_table
from pdrisk.wording.comparison import RESULTS
from pdrisk.wording.publishing import p_text

_FEWEST_FOR_WILCOXON = 6  # splits; with fewer it cannot reach 0.05
OVERLAYS = {
    "ROC": (roc_overlay, "The nearer the top left corner, the better it separates patients."),
    "Calibration": (
        calibration_overlay,
        "The nearer the diagonal, the more its risks can be believed.",
    ),
    "Net benefit": (
        decision_overlay,
        "At your threshold, the highest curve is the best to act on.",
    ),
}


def verdict_card(verdict: Standings) -> None:
    with st.container(border=True):
        icon = ":material/trophy:" if verdict.winner else ":material/balance:"
        st.subheader(f"{icon} {in_markdown(verdict.headline)}", anchor=False)
        st.markdown("\n".join(f"- {in_markdown(detail)}" for detail in verdict.details))


def measures_table(rows: pd.DataFrame, name: str, width: int | None = None) -> None:
    """The first column names the row. Those that are measures explain themselves on hover."""
    columns: dict[str, Any] = {
        measure.title: st.column_config.TextColumn(
            help=f"{measure.meaning} {measure.better.capitalize()} is better.",
            width=width,
        )
        for measure in MEASURES.values()
    }
    columns[rows.columns[0]] = st.column_config.TextColumn(pinned=True)
    whole_table(rows, name, column_config=columns)


def overlay(name: str, curves: Mapping[str, Curves], styles: Styles) -> None:
    draw, reading = OVERLAYS[name]
    st.caption(reading)
    chart(draw(curves, styles), "compare-overlay", width=SQUARISH + 280)  # and a legend


def differences_card(
    pairwise_tests: Sequence[PairwiseTest],
    names: Sequence[str],
    first: str,
    shared: str,
    method: str,
) -> None:
    """`first` is the rival to start with, and `shared` says what a test counts."""
    with card(
        "Is the difference real?",
        "Bars are 95% intervals for one pair alone. “Better” and “worse” must also survive a "
        "correction for testing all of these, so a bar can miss zero and still be unproven.",
        method,
    ):
        rival = lasting(st.selectbox)(
            "Set each against", names, names.index(first), key=f"rival-{first}", width=460
        )
        own = against(pairwise_tests, rival)
        own = {name: own[name] for name in names if name in own}
        if any(pair.result != "untested" for pair in own.values()):
            chart(differences_figure(own, rival), "compare-differences")
        rows = pd.DataFrame(
            {
                "Name": name,
                "Result": RESULTS[pair.result].capitalize(),
                "Difference in AUC": pair.difference.text(".3f"),
                shared: pair.shared,
                "p (Holm)": p_text(pair.p_holm),
                **_wilcoxon(pair),
            }
            for name, pair in own.items()
        )
        whole_table(rows.loc[:, (rows != "–").any()], "differences")


def _wilcoxon(pair: PairwiseTest) -> dict[str, str]:
    each = {"Wilcoxon p": pair.wilcoxon_p, "Wilcoxon p (Holm)": pair.wilcoxon_p_holm}
    return {
        name: p_text(p) if pair.shared >= _FEWEST_FOR_WILCOXON else "–" for name, p in each.items()
    }
