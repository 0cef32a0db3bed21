"""The verdict, and the figures that most readers stop at."""

import numpy as np
import streamlit as st

from pdrisk.evaluate.intervals import Estimate
from pdrisk.plain_text import in_markdown
from pdrisk.report import words
from pdrisk.runs.judged import Judged

_ICONS = (":material/swap_vert:", ":material/target:", ":material/balance:")


def verdict(judged: Judged) -> None:
    with st.container(border=True, gap="xsmall"):
        for icon, sentence in zip(_ICONS, judged.verdict, strict=True):
            finding, colon, figures = in_markdown(sentence).partition("\\:")
            if not colon:
                finding, colon, figures = finding.partition("\\,")
            st.markdown(f"{icon}&ensp;**{finding}**{colon}{figures}")
        method = words.the_event(judged), words.how_judged(judged), words.censoring(judged)
        st.caption(in_markdown(" ".join(method)) + " Brackets hold 95% intervals.")


def key_figures(judged: Judged, threshold: float) -> None:
    quality, rates = judged.quality, judged.at(threshold).rates
    figures = (
        ("Separation (AUC)", quality.auc, ".2f", "0.5 is a coin toss, and 1 is perfect."),
        ("Calibration slope", quality.calibration_slope, ".2f", "Below 1, risks are too extreme."),
        ("Events caught", rates.sensitivity, ".0%", "Sensitivity, at the threshold in use."),
        ("Flags that are right", rates.precision, ".0%", "Positive predictive value, likewise."),
    )
    for column, (title, estimate, style, meaning) in zip(st.columns(4), figures, strict=True):
        column.metric(
            title,
            "–" if np.isnan(estimate.value) else f"{estimate.value:z{style}}",
            _interval(estimate, style),
            delta_color="off",
            delta_arrow="off",
            help=meaning,
            border=True,
        )


def _interval(estimate: Estimate, style: str) -> str:
    if np.isnan(estimate.low):
        return "cannot be estimated" if np.isnan(estimate.value) else "no interval"
    return f"{estimate.low:z{style}} to {estimate.high:z{style}}"
