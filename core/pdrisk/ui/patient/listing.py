"""The searchable list of a run's patients."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import streamlit as st

from pdrisk.cohort.history import latest_rows
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.storage.run import Run
from pdrisk.support.phrases import counted
from pdrisk.ui.caches import BY_TEXT
from pdrisk.ui.clicks import key_while
from pdrisk.ui.selection import select_patient, selected_patient
from pdrisk.ui.widgets import search_box, table

MOST_LISTED = 500
_TABLE, _SEARCH, _CLICK = "patients", "patient-search", "patient-click"


def patient_list(run: Run, decision_rule: DecisionRule, today: Mapping[str, float]) -> int | str:
    """Draws the search and the list, and gives the open patient: at first, the highest risk.

    `today` has the current patients' risks, or NaN, in place of their latest prediction's.
    A patient is known by their position in the cohort or, if they are not in it, their identifier.
    """
    everyone = _by_risk(run, decision_rule.event)
    if today:
        scored = {name for name, risk in today.items() if not np.isnan(risk)}
        if joined := sorted(scored - set(everyone["Patient"])):
            everyone = pd.concat([everyone, pd.DataFrame({"Patient": joined}, joined)])
        is_current = everyone["Patient"].isin(today)
        risks = everyone["Patient"].map(today).where(is_current, everyone["Risk"])
        everyone = everyone.assign(Risk=risks, Current=is_current)
        everyone = everyone.sort_values(["Current", "Risk"], ascending=False, kind="stable")
    who, search = selected_patient(), key_while(_SEARCH, run.folder.name)
    if isinstance(who, str):
        who = max(everyone.index[everyone["Patient"] == who].tolist(), default=None)
    if who is None or (isinstance(who, int) and who >= len(run.cohort)):
        [who] = everyone.index[:1].tolist()

    def open_best_match() -> None:
        if len(found := _matching(everyone, st.session_state[search])):
            select_patient(found.index[0])

    wanted = search_box(search, "Search by identifier", on_change=open_best_match, width=210)
    found = _matching(everyone, wanted)
    with st.popover(counted(len(found), "patient"), icon=":material/list:"):
        if len(found):
            _list(run, found, decision_rule)
        st.caption(_extent(found, run.cohort.row_name if run.cohort.schedule.repeats else ""))
    if found.empty:
        st.markdown(":orange[:material/search_off: Nobody matches. The last patient stays open.]")
    return who


def _list(run: Run, listed: pd.DataFrame, decision_rule: DecisionRule) -> None:
    key = key_while(_CLICK, (run.key, listed.index[:MOST_LISTED].tolist()))

    def open_clicked() -> None:  # by position, since a file may give one patient several rows
        select_patient(listed.index[st.session_state[key]["row"]])

    lacking = np.where(listed.get("Current", False), "No figure", "Trained on")
    flags = [decision_rule.flag(risk) for risk in listed["Risk"].fillna(0)]
    status = np.where(listed["Risk"].isna(), lacking, flags)
    shown = listed.assign(Risk=100 * listed["Risk"], Status=status)
    table(
        shown.rename(columns={"Risk": "Risk (%)"}),
        _TABLE,
        most_shown=MOST_LISTED,
        height=320,
        width=420,
        placeholder="–",
        column_config={
            "Patient": st.column_config.ButtonColumn(on_click=open_clicked, key=key),
            "Risk (%)": st.column_config.NumberColumn(format="%.0f"),
        },
    )


def _extent(found: pd.DataFrame, row_name: str) -> str:
    if len(found) < 2:
        return "One patient matches." if len(found) else "No patient's identifier contains that."
    order = "Tested patients, highest risk first"
    if "Current" in found:
        order = "Current patients first, with today's risk. Then the others"
    order += f", at their latest {row_name}." if row_name else "."
    if len(found) > MOST_LISTED:
        return f"{order} The first {MOST_LISTED} are listed; search and the download cover all {len(found):,}."
    return order


def _matching(everyone: pd.DataFrame, wanted: str) -> pd.DataFrame:
    """An exact match comes first."""
    if not (wanted := wanted.strip().lower()):
        return everyone
    labels = everyone["Patient"].str.lower()
    exact = labels == wanted
    return pd.concat([everyone[exact], everyone[labels.str.contains(wanted, regex=False) & ~exact]])


@st.cache_resource(max_entries=3, show_spinner=False, hash_funcs=BY_TEXT)
def _by_risk(run: Run, event: int) -> pd.DataFrame:
    """Indexed by position. A patient who was only trained on has no held-out risk, and comes last."""
    patients, held_out = run.cohort.patients, run.predictions
    risk = np.full(len(patients), np.nan)
    risk[held_out.position] = held_out.risk[:, event]
    rows = pd.DataFrame({"Patient": pd.array(patients.label, "str"), "Risk": risk})
    if run.cohort.schedule.repeats:
        rows = rows.iloc[latest_rows(patients)]
    return rows.sort_values("Risk", ascending=False, kind="stable")
