"""The verdict, and the figures that most readers stop at."""

import streamlit as st

from pdrisk.plain_text import in_markdown
from pdrisk.report import words
from pdrisk.runs.judged import Judged
from pdrisk.ui.judged import kept
from pdrisk.ui.widgets import estimate_metric

_ICONS = (":material/swap_vert:", ":material/target:", ":material/balance:")


def verdict(judged: Judged) -> None:
    if flattery := judged.run.cohort.findings.flattery:
        st.warning(flattery, icon=":material/warning:")
    with st.container(border=True, gap="xsmall"):
        for icon, sentence in zip(_ICONS, judged.verdict, strict=True):
            finding, colon, figures = in_markdown(sentence).partition("\\:")
            if not colon:
                finding, colon, figures = finding.partition("\\,")
            st.markdown(f"{icon}&ensp;**{finding}**{colon}{figures}")
        method = (
            words.the_event(judged),
            words.how_judged(judged),
            words.censoring(judged),
            kept(words.class_average, judged),
        )
        st.caption(in_markdown(" ".join(filter(None, method))) + " Brackets hold 95% intervals.")


def key_figures(judged: Judged, threshold: float) -> None:
    quality, rates = judged.quality, judged.at(threshold).rates
    figures = (
        ("Separation (AUC)", quality.auc, ".2f", "0.5 is a coin toss, and 1 is perfect."),
        ("Calibration slope", quality.calibration_slope, ".2f", "Below 1, risks are too extreme."),
        ("Events caught", rates.sensitivity, ".0%", "Sensitivity, at the threshold in use."),
        ("Flags that are right", rates.precision, ".0%", "Positive predictive value, likewise."),
    )
    for column, (title, estimate, style, meaning) in zip(st.columns(4), figures, strict=True):
        with column:
            estimate_metric(title, estimate, style, help=meaning, border=True)
