"""A run's statistics, SHAP values and charts, kept between clicks, and the cards that show them."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import DIFFERENCE, case_mix
from pdrisk.cohort.schema import Schema
from pdrisk.report.panels import Panel
from pdrisk.storage.evaluation import Drivers, RunEvaluation, drivers
from pdrisk.storage.run import Run, View
from pdrisk.ui.caches import BY_TEXT, Key, once, worked_out_once
from pdrisk.ui.widgets import SQUARISH, card, chart, table_with_shares
from pdrisk.wording.evaluation import CASE_MIX, at_threshold

Made = TypeVar("Made")


@st.cache_resource(max_entries=4, show_spinner=False, hash_funcs=BY_TEXT)
def evaluation_of(run: Run, event: int) -> RunEvaluation:
    return RunEvaluation(run, event)


def kept(make: Callable[..., Made], evaluation: RunEvaluation, *arguments: object) -> Made:
    """`make(evaluation, *arguments)`, made once."""
    key = make.__module__, make.__name__, evaluation.run.key, evaluation.event, arguments
    return once(key, lambda: make(evaluation, *arguments))


def show(*panels: Panel | None, key: str = "") -> None:
    """Two abreast. One whose partner is absent does not take all of its room."""
    present = [panel for panel in panels if panel is not None]
    for start in range(0, len(present), 2):
        pair = present[start : start + 2]
        columns = st.columns(
            len(pair), width=SQUARISH if len(pair) == 1 < len(panels) else "stretch"
        )
        for column, panel in zip(columns, pair, strict=True):
            with column, card(panel.question, panel.caption, panel.method):
                chart(panel.figure, panel.question + key)


def threshold_line(run: Run, view: View) -> None:
    evaluation = evaluation_of(run, view.event)
    st.caption(at_threshold(evaluation, run.threshold(view)), width="content")


LARGE = 0.5  # standard deviations
MORE_MISSING = 0.15


def case_mix_card(schema: Schema, cohort: Cohort, key: Key) -> None:
    mix = once(("case mix", *key), lambda: case_mix(schema, cohort.patients))
    large = mix["Variable"][mix[DIFFERENCE].abs() >= LARGE].nunique()
    more_missing = (mix["Missing in new"] - mix["Missing in training"]).abs()
    gaps = mix["Variable"][more_missing >= MORE_MISSING].nunique()
    with card("How do these patients differ from those the model learned from?", CASE_MIX):
        st.markdown(
            f"Variables with a large difference: **{large or 'none'}**. Missing far more or less "
            f"often: **{gaps or 'none'}**."
        )
        largest_first = mix.sort_values(DIFFERENCE, key=abs, ascending=False)
        table_with_shares(largest_first, "case-mix", mix.filter(like="Missing").columns)


def explained_sample(run: Run, event: int) -> Drivers:
    return worked_out_once(
        ("drivers", run.key, event),
        "Working out each patient's reasons. This is done once.",
        lambda progress: drivers(run, event, progress=progress),
    )
