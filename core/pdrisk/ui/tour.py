"""The tour's steps, and the bar that follows the user from screen to screen."""

from typing import NamedTuple

import streamlit as st

from pdrisk import api
from pdrisk.training.recipe import Recipe
from pdrisk.ui.navigation import go_to_upload, link
from pdrisk.ui.runs import selected_run
from pdrisk.ui.selection import select, selection
from pdrisk.ui.train.sections import watch


class TourStep(NamedTuple):
    screen: str
    title: str
    look_at: str


STEPS = (
    TourStep(
        "Clinic",
        "See today's list",
        "Today's patients, with their alerts and risks. Click one.",
    ),
    TourStep(
        "Patient",
        "Meet a patient",
        "See what raises and lowers one person's risk, then change a value.",
    ),
    TourStep(
        "Performance",
        "Judge the model",
        "Read the verdict: does it tell patients apart, and can its risks be believed?",
    ),
    TourStep(
        "Threshold",
        "Draw the line",
        "Change the threshold: fewer missed patients cost more false alarms.",
    ),
    TourStep("Train", "Watch it learn", "The blue curves fall as a new model's errors shrink."),
)


def tour_bar(screen: str) -> None:
    """The tour ends itself once the user leaves its last step, or turns to another run or cohort."""
    screens, now, entry = [step.screen for step in STEPS], selection(), selected_run()
    has_own = entry and entry.job and now.upload not in ("", entry.job.owner)
    if has_own or now.tour != now.run or (now.tour_step == len(STEPS) and screen != screens[-1]):
        _end_tour()
    if entry is None or not selection().tour or screen not in screens:
        return
    number = screens.index(screen) + 1
    select(tour_step=number)
    step = STEPS[number - 1]
    with st.bottom.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.container().markdown(
            f":blue-badge[:material/explore: Tour {number} of {len(STEPS)}] "
            f"**{step.title}.** {step.look_at}",
        )
        if number == len(STEPS) - 1:
            if _next_button("watch it learn", "tour-learn", ":material/model_training:"):
                cohort = entry.folder.cohort()
                folder = api.start_training(cohort, Recipe(effort="quick"))
                select(tour=folder.name)
                watch(folder)
        elif number < len(STEPS):
            link(STEPS[number].screen, f"**Next: {STEPS[number].title.lower()}**")
        elif _next_button("your own cohort", "tour-own", ":material/upload_file:"):
            go_to_upload()
        st.button("End the tour", "end-tour", on_click=_end_tour, type="tertiary")


def _next_button(label: str, key: str, icon: str) -> bool:
    return st.button(f"**Next: {label}**", key, type="tertiary", icon=icon)


def _end_tour() -> None:
    select(tour="", tour_step=0)
