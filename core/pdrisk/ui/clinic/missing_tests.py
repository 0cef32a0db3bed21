"""The tests that give no alerts, and a way to say which of the export's results they are."""

from collections.abc import Callable

import streamlit as st

from pdrisk.findings import Answers
from pdrisk.intake.unit import Unit
from pdrisk.support.plain_text import in_label, in_markdown
from pdrisk.tables.names import split_unit
from pdrisk.ui.questions import answers_list
from pdrisk.wording.agenda import about_missing_tests


def missing_tests(
    unit: Unit, key: str, answer: Callable[[Answers], None], take_back: Callable[[Answers], None]
) -> None:
    def name(test: str, field: str) -> None:
        written = st.session_state.pop(field)
        own = split_unit(written)[1]
        answer({"same_test": {written: f"{test} ({own})" if own else test}})

    given, others = unit.spec.given("same_test"), unit.other_results
    if not (unit.missing_tests or given):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if said := about_missing_tests(unit):
            st.markdown(f":orange[:material/warning:] {in_markdown(said)}", width="stretch")
        if not (given or others):
            return
        with st.popover("Which result is which test?", type="tertiary"):
            for test in unit.missing_tests if others else ():
                field = f"missing-test-{key}-{test}"
                st.selectbox(
                    in_label(f"{test} is called"),
                    others,
                    None,
                    key=field,
                    on_change=name,
                    args=(test, field),
                    placeholder="Not in this export",
                )
            answers_list(given, f"tests-{key}", take_back)
