"""The thresholds side by side, each with its confusion matrix and the patients behind it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pdrisk import api
from pdrisk.charts.threshold import CELL_NAMES, confusion_figure
from pdrisk.evaluate.thresholds import changing_side
from pdrisk.evaluate.triage import ConfusionCounts, rows_in_cell
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Rule, View
from pdrisk.support.arrays import Ints
from pdrisk.support.phrases import NOT_A_DEVICE, percent
from pdrisk.ui.caches import once
from pdrisk.ui.clicks import ask_for_window, key_while, open_window, window_due
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.navigation import open_patient
from pdrisk.ui.widgets import card, chart, for_readers, lasting, table
from pdrisk.wording.evaluation import RULE_MEANINGS, RULE_NAMES, censoring, unit_of


def clickable(figure: go.Figure, name: str, act: Callable[[Any], None], **options: Any) -> None:
    """`act` is given the clicked point's `customdata`, before the page is drawn again."""
    clicks = st.session_state.setdefault("clicks", {})
    # Only a new key clears a selection, so that the same point can be clicked again.
    key = f"{name}-{clicks.get(name, 0)}"

    def clicked() -> None:
        clicks[name] = clicks.get(name, 0) + 1
        points = st.session_state[key]["selection"]["points"]
        if found := [point["customdata"] for point in points if "customdata" in point]:
            act(found[0][0])

    chart(figure, key, on_select=clicked, selection_mode="points", **options)


def open_cell(evaluation: RunEvaluation, threshold: float, cell: str) -> None:
    rows = rows_in_cell(evaluation.risks, threshold, cell)
    name = CELL_NAMES[ConfusionCounts._fields.index(cell)]
    st.markdown(f"**{name} at {percent(threshold)}:** {len(rows):,} {unit_of(evaluation)}")
    if len(rows) != getattr(evaluation.at(threshold).whole_counts, cell):
        st.caption("The square's count also stands for those whose follow-up ended too early.")
    highest_first = np.argsort(-evaluation.risks.risk[rows], kind="stable")
    _listed(evaluation, rows[highest_first], "patients-in-cell")


def who_changes_side(evaluation: RunEvaluation, view: View) -> None:
    offered, in_use = _distinct(evaluation, view), evaluation.run.threshold(view)
    others = [rule for rule, threshold in offered.items() if threshold != in_use]
    with card("Who would be treated differently?"):
        if not others:
            st.markdown("Youden's threshold is 50%. Set your own to compare it.")
            return
        rule = others[0]
        if len(others) > 1:
            rule = lasting(st.radio)(
                f"Compare the threshold in use, {percent(in_use)}, with",
                others,
                format_func=lambda rule: f"{RULE_NAMES[rule]}: {percent(offered[rule])}",
                key="other-rule",
                horizontal=True,
            )
        rows = changing_side(evaluation.risks.risk, in_use, offered[rule])
        unknown = int((evaluation.risks.weight[rows] == 0).sum())
        lower, higher = map(percent, sorted((in_use, offered[rule])))
        said = (
            f"**{len(rows):,} {unit_of(evaluation)}** are flagged at {lower} but not at {higher}, and "
            f"**{evaluation.risks.event[rows].sum():,}** of them had the event."
        )
        if unknown:
            said += f" For {unknown:,}, follow-up ended too early to tell."
        st.markdown(said)
        _listed(evaluation, rows, "who-changes-side")


def _listed(evaluation: RunEvaluation, rows: Ints, name: str) -> None:
    if not len(rows):
        return
    cohort, risks = evaluation.run.cohort, evaluation.risks.take(rows)
    position = evaluation.run.predictions.position[rows]
    columns: dict[str, object] = {"Patient": cohort.patients.label[position]}
    if cohort.schedule.repeats and (time := cohort.patients.time) is not None:
        when = time[position]
        columns[cohort.row_name.capitalize()] = (
            pd.to_datetime(when, unit="D").date if cohort.clock.dated else when
        )
    outcome = np.where(risks.weight > 0, np.where(risks.event, "Event", "No event"), "Not known")
    if len(cohort.classes) > 2:
        outcome = np.array(cohort.classes)[cohort.outcome[position]]
    shown = pd.DataFrame({**columns, "Risk": risks.risk, "Outcome": outcome})
    bar = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1, step=0.001)
    st.caption(f"Click a row to open that patient. {NOT_A_DEVICE}")
    picked = table(
        shown,
        name,
        key=key_while(name, position.tobytes()),
        on_select="rerun",
        selection_mode="single-cell",
        column_config={"Risk": bar},
    )
    if cells := picked["selection"]["cells"]:
        open_patient(int(position[cells[0][0]]))


_GISTS: dict[Rule, str] = {
    "half": "More likely than not",
    "youden": "The best balance in training",
    "own": "As you set it",
}


def _distinct(evaluation: RunEvaluation, view: View) -> dict[Rule, float]:
    """Youden's beside 50%, and the user's own where it is neither."""
    each = evaluation.run.thresholds(view)
    rules: list[Rule] = ["half", "youden", "own"]
    return {
        rule: each[rule]
        for rule in rules[: 2 + (each["own"] not in (each["youden"], each["half"]))]
    }


def side_by_side(evaluation: RunEvaluation, view: View) -> None:
    offered, in_force = _distinct(evaluation, view), evaluation.run.threshold(view)
    # With repeated predictions, whole counts would be larger than the unit.
    repeats = evaluation.run.cohort.schedule.repeats
    per_100 = st.session_state.get(switch := "per_100" + "-repeated" * repeats, repeats)
    columns = st.columns(len(offered))
    for column, (rule, threshold) in zip(columns, offered.items(), strict=True):
        with column, st.container(border=True, gap="xsmall", key=f"threshold-{rule}"):
            _heading(rule, offered)
            _matrix(evaluation, rule, threshold, per_100)
            in_use = rule == view.rule or (view.rule not in offered and threshold == in_force)
            st.button(
                for_readers("In use" if in_use else "Use this", RULE_NAMES[rule]),
                key=f"use-{rule}",
                on_click=errors_shown()(partial(api.change_view, evaluation.run, rule=rule)),
                type="primary" if in_use else "secondary",
                icon=":material/check:" if in_use else None,
                width="stretch",
            )
    whole = "out of 100" if per_100 else f"all {len(evaluation.risks.risk):,} tested"
    row = st.container(horizontal=True, wrap=False, gap="medium")
    row.caption(
        f"The squares count {whole} {unit_of(evaluation)}: click one to see who is in it. Brackets hold "
        f"95% intervals. The threshold in use holds on every screen. {censoring(evaluation)}"
    )
    lasting(row.toggle)("Show per 100", repeats, key=switch)
    if cell := window_due():
        open_window("Who is in this square?", partial(open_cell, evaluation, *cell), width="medium")


def _heading(rule: Rule, offered: dict[Rule, float]) -> None:
    with st.container(gap=None):
        st.markdown(f"**{RULE_NAMES[rule]}: {percent(offered[rule])}**", help=RULE_MEANINGS[rule])
        st.caption(_GISTS[rule])


def _matrix(evaluation: RunEvaluation, rule: Rule, threshold: float, per_100: bool) -> None:
    result, key = evaluation.at(threshold), (evaluation.run.key, evaluation.event, threshold)
    clickable(
        once(("matrix", key, per_100), lambda: confusion_figure(result, per_100, height=176)),
        f"matrix-{rule}",
        lambda cell: ask_for_window((threshold, cell)),
    )
    rates = result.rates
    st.caption(
        f"Events caught: {rates.sensitivity.text('.0%')}  \n"
        f"Flags right: {rates.precision.text('.0%')}  \n"
        f"All-clears right: {rates.npv.text('.0%')}"
    )
