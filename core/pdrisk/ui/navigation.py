"""The screens, and the ways from one to another."""

from typing import NamedTuple, NoReturn

import streamlit as st


class Screen(NamedTuple):
    script: str
    icon: str


SCREENS = {
    "Home": Screen("app.py", ":material/home:"),
    "Cohort": Screen("pages/cohort.py", ":material/table_view:"),
    "Train": Screen("pages/train.py", ":material/model_training:"),
    "Performance": Screen("pages/performance.py", ":material/monitoring:"),
    "Threshold": Screen("pages/threshold.py", ":material/tune:"),
    "Drivers": Screen("pages/drivers.py", ":material/bar_chart:"),
    "Patient": Screen("pages/patient.py", ":material/person:"),
    "Compare": Screen("pages/compare.py", ":material/compare_arrows:"),
    "Apply": Screen("pages/apply.py", ":material/send:"),
}
UPLOAD = "upload"  # in Cohort's address, it asks for a new file whatever is stored


def link(screen: str, label: str = "") -> None:
    st.page_link(SCREENS[screen].script, label=label or screen, icon=SCREENS[screen].icon)


def go_to(screen: str) -> NoReturn:
    st.switch_page(SCREENS[screen].script)


def go_to_upload() -> NoReturn:
    st.switch_page(SCREENS["Cohort"].script, query_params={UPLOAD: "new"})


def dead_end(message: str, screen: str, label: str) -> NoReturn:
    """No screen is blank: say what to do next, link there, and draw nothing more."""
    with st.container(border=True):
        st.markdown(message)
        link(screen, label)
    st.stop()
