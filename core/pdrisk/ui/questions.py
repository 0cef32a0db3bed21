"""Open questions as fields, and the answers that were given, for any screen that takes a file."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from pdrisk.charts.calendar import MOST_TESTS, calendar_chart
from pdrisk.findings import Answers, OpenQuestions, Question
from pdrisk.findings.choices import meaning
from pdrisk.intake.calendar.reading import Calendar
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.widgets import card, chart, for_readers, lasting

_MOST_SHOWN = 12
_MOST_BUTTONS = 5
_HOW_TO_READ = (
    "Each tile is three months. The darker it is, the more of the patients on PD have a record in "
    "it. A line follows a test's usual result. Point at anything for its figures."
)
# Where the chart would be too narrow to read, it goes beneath the questions.
# Those that a question can have, and that no other field shows.
ANSWERED = (
    "year_first",
    "kinds",
    "missing",
    "same",
    "real",
    "units",
    "convert_units",
    "time_unit",
    "incomplete",
    "recorded_from",
    "same_test",
    "scale",
    "as_recorded",
)


def questions_card(asked: OpenQuestions, key: str, answer: Callable[[list[Answers]], None]) -> None:
    """Each field starts at its likely answer, if it has one. `answer` is called before the page is drawn again."""
    questions = asked.questions
    shown = questions[:_MOST_SHOWN]
    keys = [f"question-{key}-{zlib.crc32(repr(one).encode())}" for one in shown]

    def confirm() -> None:
        chosen = []
        for one, own in zip(shown, keys, strict=True):
            if st.session_state[own] is None:  # it is asked again
                continue
            chosen.append(one.choices[st.session_state[own]])
            # The questions below were found under the likely answer, and may no longer arise.
            if st.session_state[own] and not all(
                isinstance(part, dict | list) for part in chosen[-1].values()
            ):
                break
        answer(chosen)

    title = (
        "One thing needs your answer"
        if len(questions) == 1
        else f"{len(questions):,} things need your answer"
    )
    with card(title, "An answer is filled in only where the file points to it."):
        fields = st.container()
        if asked.calendar:
            fields, beside = fields.container(key="beside-calendar").columns([2, 3], gap="medium")
            with beside:
                show_calendar(asked.calendar, f"asked-{key}", shown)
        with fields:
            for number, (one, own) in enumerate(zip(shown, keys, strict=True), 1):
                _field(one, own, f":orange-badge[**Question {number}**] " if asked.calendar else "")
            st.button(
                "Use this answer" if len(shown) == 1 else "Use these answers",
                key=f"answer-{key}",
                on_click=confirm,
                type="primary",
                icon=":material/check:",
            )


def show_calendar(calendar: Calendar, key: str, questions: Sequence[Question] = ()) -> None:
    """With each question's number at its place."""
    drawing = st.container()
    tests = sum(len(one.written) for one in calendar.tables if one.layout.rows == "results")
    every = tests > MOST_TESTS and lasting(st.toggle)(
        f"Show all {tests:,} tests", key=f"every-test-{key}"
    )
    with drawing:
        chart(calendar_chart(calendar, questions, every), f"calendar-{key}")
    st.caption(_HOW_TO_READ)


def _field(asked: Question, key: str, badge: str) -> None:
    labels, about = [meaning(choice) for choice in asked.choices], str(asked.finding)
    with st.container(gap="xxsmall"):
        st.markdown(f"{badge}**{in_markdown(about)}**")
        look: dict[str, Any] = {
            "key": key,
            "index": 0 if asked.supported else None,
            "label_visibility": "collapsed",
        }
        if len(labels) <= _MOST_BUTTONS:
            st.radio(
                "Your answer",
                range(len(labels)),
                format_func=lambda k: in_markdown(labels[k]),
                **look,
            )
        else:
            st.selectbox(
                "Your answer", range(len(labels)), format_func=labels.__getitem__, width=640, **look
            )


def answers_list(given: Sequence[Answers], key: str, take_back: Callable[[Answers], None]) -> None:
    for answers in {repr(one): one for one in given}.values():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(in_markdown(meaning(answers)), width="stretch")
            st.button(
                for_readers("Take back", meaning(answers)),
                key=f"back-{key}-{zlib.crc32(repr(answers).encode())}",
                on_click=take_back,
                args=(answers,),
                type="tertiary",
                icon=":material/undo:",
            )
