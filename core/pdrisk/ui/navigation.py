"""The screens, and the ways from one to another."""

from itertools import groupby
from typing import NamedTuple, NoReturn

import streamlit as st

from pdrisk.ui.selection import select, select_patient


class Screen(NamedTuple):
    script: str
    icon: str
    group: str = ""


SCREENS = {
    "Home": Screen("app.py", ":material/home:"),
    "Cohort": Screen("pages/cohort.py", ":material/table_view:", "Build"),
    "Train": Screen("pages/train.py", ":material/model_training:", "Build"),
    "Compare": Screen("pages/compare.py", ":material/compare_arrows:", "Build"),
    "Performance": Screen("pages/performance.py", ":material/monitoring:", "Judge"),
    "Threshold": Screen("pages/threshold.py", ":material/tune:", "Judge"),
    "Drivers": Screen("pages/drivers.py", ":material/bar_chart:", "Judge"),
    "Clinic": Screen("pages/clinic.py", ":material/groups:", "Use"),
    "Patient": Screen("pages/patient.py", ":material/person:", "Use"),
    "Apply": Screen("pages/apply.py", ":material/send:", "Use"),
    "Publish": Screen("pages/publish.py", ":material/article:", "Share"),
}
FROM_COHORT, TYPED_IN = "From the cohort", "Type in a new patient"
SOURCE = "patient-source"
UPLOAD = "upload"  # in Cohort's address, it asks for a new file whatever is stored


def link(screen: str, label: str = "") -> None:
    st.page_link(SCREENS[screen].script, label=label or screen, icon=SCREENS[screen].icon)


def menu() -> None:
    with st.container(key="menu", gap=None):
        for group, names in groupby(SCREENS, lambda name: SCREENS[name].group):
            if group:
                st.caption(group)
            for name in names:
                link(name)


def go_to(screen: str) -> NoReturn:
    st.switch_page(SCREENS[screen].script)


def open_patient(who: int | str) -> NoReturn:
    """One of the selected run's predictions, or a current patient today, whatever Patient last showed."""
    select(model="")
    select_patient(who, as_then=isinstance(who, int))
    st.session_state[SOURCE] = FROM_COHORT
    go_to("Patient")


def go_to_upload() -> NoReturn:
    st.switch_page(SCREENS["Cohort"].script, query_params={UPLOAD: "new"})


def dead_end(message: str, screen: str, label: str) -> NoReturn:
    """No screen is blank: say what to do next, link there, and draw nothing more."""
    with st.container(border=True):
        st.markdown(message)
        link(screen, label)
    st.stop()
