"""The evidence behind the verdict, one section at a time."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from pdrisk.cohort.describe import DIFFERENCE, case_mix
from pdrisk.plain_text import in_markdown
from pdrisk.report import panels, tables, words
from pdrisk.runs.judged import Judged
from pdrisk.ui.frame import errors_shown
from pdrisk.ui.judged import kept, show, whole_table
from pdrisk.ui.widgets import card, table

Section = Callable[[Judged, float], None]


@st.fragment
def evidence(judged: Judged, threshold: float) -> None:
    sections: dict[str, Section] = {
        "ROC and calibration": _curves,
        "Usefulness": _usefulness,
        "All measures": _measures,
        "Subgroups": _subgroups,
    }
    external = judged.run.job.kind == "external"
    sections |= {"Case mix": _case_mix} if external else {"Overfitting": _overfitting}
    first = next(iter(sections))
    name = st.segmented_control(
        "Section", list(sections), default=first, required=True, label_visibility="collapsed"
    )
    with errors_shown():
        sections[name or first](judged, threshold)


def _curves(judged: Judged, threshold: float) -> None:
    with_score = st.session_state.get("with_score", False)
    show(kept(panels.roc, judged, threshold), kept(panels.calibration, judged, with_score))
    st.columns(2)[1].toggle("Show the score before recalibration too", key="with_score")


def _usefulness(judged: Judged, threshold: float) -> None:
    show(kept(panels.distributions, judged, threshold), kept(panels.precision_recall, judged))
    show(kept(panels.decision, judged, threshold))


def _measures(judged: Judged, threshold: float) -> None:
    caption = "Each with its 95% interval. From sensitivity down, they depend on the threshold."
    with card("What are all the figures?", caption):
        whole_table(kept(tables.measures_table, judged, threshold), "measures")
        if average := kept(words.class_average, judged):
            st.caption(average)
    show(kept(panels.confusion, judged, threshold), kept(panels.classes, judged))


def _overfitting(judged: Judged, threshold: float) -> None:
    show(kept(panels.overfitting, judged), kept(panels.folds, judged))
    if not judged.has_folds:
        st.caption("This run held out one set of patients, so there are no folds to compare.")


def _subgroups(judged: Judged, threshold: float) -> None:
    column = st.selectbox(
        "Group patients by", judged.groupings, width=420, help="Numbers are cut into thirds."
    )
    show(*kept(_subgroup_panels, judged, column))
    whole_table(tables.subgroups_table(judged.subgroups(column)), "subgroups")


def _subgroup_panels(judged: Judged, column: str) -> tuple[panels.Panel, panels.Panel]:
    return panels.subgroups(judged, judged.subgroups(column))


def _case_mix(judged: Judged, threshold: float) -> None:
    with card("How do these patients differ from those it learned from?", words.CASE_MIX):
        for note in judged.run.cohort.findings.notes:
            st.markdown(f":material/info: {in_markdown(note)}")
        share = st.column_config.NumberColumn(format="percent", step=0.001)
        formats = {
            DIFFERENCE: st.column_config.NumberColumn(format="%+.2f"),
            "Missing in training": share,
            "Missing in new": share,
        }
        table(kept(_largest_differences_first, judged), "case-mix", column_config=formats)


def _largest_differences_first(judged: Judged) -> pd.DataFrame:
    rows = case_mix(judged.run.model.cohort, judged.run.cohort.patients)
    return rows.sort_values(DIFFERENCE, key=abs, ascending=False)
