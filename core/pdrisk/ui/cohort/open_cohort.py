"""The cohort on screen: what is worked out from it once, and the changes that it accepts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import streamlit as st

from pdrisk import api
from pdrisk.api.stored import Upload
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.history import History
from pdrisk.errors import InputError
from pdrisk.findings import Answers
from pdrisk.intake.calendar.reading import Calendar
from pdrisk.record.spec import FileSpec
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.caches import once

Result = TypeVar("Result")


@dataclass(frozen=True)
class OpenCohort:
    upload: Upload
    cohort: Cohort
    history: History
    calendar: Calendar | None

    @property
    def key(self) -> str:
        return f"{self.cohort.source} {self.cohort.spec.model_dump_json()}"

    def once(self, name: str, compute: Callable[[], Result]) -> Result:
        with st.spinner("Working it out…"):
            return once((name, self.key), compute)

    def revise(self, spec: FileSpec) -> None:
        """Stores the changed spec and draws the page again, unless the change is refused."""
        try:
            with st.spinner("Checking the cohort…"):
                api.save_spec(self.upload, spec)
        except InputError as error:
            st.error(f"Nothing was changed. {in_markdown(error.message)}", icon=":material/error:")
        else:
            st.rerun()

    def answer(self, answers: Answers) -> None:
        self.revise(self.upload.spec().answered(answers))

    def take_back(self, answers: Answers) -> None:
        self.revise(self.upload.spec().without(answers))
