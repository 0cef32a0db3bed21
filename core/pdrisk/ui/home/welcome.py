"""What this is, the three ways to begin, and what it promises."""

from importlib.resources import files
from typing import NamedTuple, NoReturn

import streamlit as st

from pdrisk.demo import DEMOS
from pdrisk.phrases import NOT_A_DEVICE
from pdrisk.study.presets import make_recipe
from pdrisk.study.recipe import Recipe
from pdrisk.ui.cohorts import cohort_of, keep_demo
from pdrisk.ui.home.tour import STEPS, begin_tour
from pdrisk.ui.navigation import go_to, link
from pdrisk.ui.train.sections import train_and_watch


class OneClick(NamedTuple):
    icon: str
    recipe: Recipe


TOURED = "pd-cardio"
ONE_CLICK = {
    TOURED: OneClick(":material/cardiology:", Recipe()),
    "pd-peritonitis": OneClick(
        ":material/nephrology:", make_recipe("peritonitis-lstm", effort="quick")
    ),
}


def hero() -> None:
    page = (files(__package__) / "hero.html").read_text(encoding="utf-8")
    st.html(page.replace("<!-- patients -->", "<i></i>" * 55))


def ways_to_begin() -> None:
    *demos, own = st.columns(len(ONE_CLICK) + 1)
    for column, (name, one_click) in zip(demos, ONE_CLICK.items(), strict=True):
        with column:
            title = f"{one_click.icon} {DEMOS[name].title}"
            if _offer(title, DEMOS[name].summary, "Train this demo", f"demo-{name}", primary=True):
                _start_demo(name)
    with own:
        text = "Upload a CSV or Excel file, name the outcome, and have it checked before you train."
        if _offer(":material/upload_file: Your own patients", text, "Use my own cohort", "own"):
            go_to("Cohort")


def tour_card() -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader("New here? Take the five-minute tour", anchor=False)
            begun = st.button("Start the tour", key="tour", icon=":material/explore:")
        for column, (number, step) in zip(st.columns(len(STEPS)), enumerate(STEPS, 1), strict=True):
            with column.container(gap="xxsmall"):
                link(step.screen, f"**{number}\\. {step.title}**")
                st.caption(step.look_at)
    if begun:
        begin_tour()
        _start_demo(TOURED)


def promises() -> None:
    private, limits = st.columns(2, gap="medium")
    private.caption(
        ":material/lock: **Your data stays on this computer.** Nothing is sent anywhere, and you "
        "can delete every cohort and run whenever you like."
    )
    limits.caption(
        f":material/info: **{NOT_A_DEVICE}** The demos' patients are made up by a program, and "
        "prove nothing about real ones."
    )


def _offer(title: str, text: str, action: str, key: str, primary: bool = False) -> bool:
    with st.container(border=True, height="stretch", gap="xsmall"):
        st.subheader(title, anchor=False)
        st.container(height="stretch").markdown(text)
        return st.button(action, key, type="primary" if primary else "secondary", width="stretch")


def _start_demo(name: str) -> NoReturn:
    with st.spinner("Making the synthetic patients"):
        cohort = cohort_of(keep_demo(DEMOS[name].make()))
    train_and_watch(cohort, ONE_CLICK[name].recipe)
