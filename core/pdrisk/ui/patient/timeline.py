"""A patient's episodes, and the choice of one."""

import streamlit as st

from pdrisk.charts.timeline import timeline_figure
from pdrisk.explain.assessment import Assessment
from pdrisk.explain.case import Case, episode_level, own_rows
from pdrisk.runs.run import Run
from pdrisk.ui.once import once
from pdrisk.ui.selection import select
from pdrisk.ui.widgets import card, chart


def timeline_card(run: Run, position: int, assessment: Assessment) -> None:
    rows, when = own_rows(run.cohort.patients, position), assessment.episodes
    key, names = f"timeline-{position}", episode_names(run, assessment.case)

    def open_clicked() -> None:
        for point in st.session_state[key]["selection"]["points"]:
            select(position=int(rows[point["customdata"]]))

    with card(
        "How did the risk change from episode to episode?",
        "Each risk uses that day and earlier only. A triangle is flagged. Click an episode to open it.",
    ):
        figure = timeline_figure(assessment.case, assessment.yardstick, names)
        chart(figure, key, on_select=open_clicked, selection_mode="points")
        st.session_state.episode = assessment.case.index
        st.selectbox(
            "Episode on show",
            range(len(rows)),
            format_func=lambda index: f"{index + 1} · {when[index]} · {names[index]}".rstrip(" ·"),
            key="episode",
            on_change=lambda: select(position=int(rows[st.session_state.episode])),
            width=420,
        )


def episode_names(run: Run, case: Case) -> list[str]:
    """By the category with the most levels, such as the organism."""
    variables = case.patients.variables
    place = next((one for one in episode_columns(run) if len(variables[one].levels) > 2), None)
    return [
        "" if place is None else variables[place].show(row[place]) for row in case.patients.values
    ]


def episode_columns(run: Run) -> list[int]:
    return once(("episode columns", run.folder.path), lambda: episode_level(run.cohort.patients))
