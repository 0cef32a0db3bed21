"""The cohort on screen: what is worked out from it once, and the changes that it accepts."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.storage.workspace import Upload
from pdrisk.ui.caches import once
from pdrisk.ui.cohorts import cohort_of
from pdrisk.ui.messages import for_screen

Result = TypeVar("Result")


@dataclass(frozen=True)
class OpenCohort:
    upload: Upload
    cohort: Cohort

    @property
    def key(self) -> str:
        return f"{self.upload.path} {self.cohort.spec.model_dump_json()}"

    def once(self, name: str, compute: Callable[[], Result]) -> Result:
        with st.spinner("Working it out…"):
            return once((name, self.key), compute)

    def revise(self, **changes: Any) -> None:
        """Stores the changed spec and draws the page again, unless the change is refused."""
        spec = self.cohort.spec.but(**changes)
        try:
            cohort_of(self.upload, spec)
            self.upload.save(self.upload.answers().but(spec=spec))
        except InputError as error:
            message = f"Nothing was changed. {for_screen(error)}"
            st.toast(message, icon=":material/error:", duration="infinite")
        else:
            st.rerun()

    def exclude(self, names: Collection[str]) -> None:
        spec = self.cohort.spec
        self.revise(exclude=[*spec.exclude, *names], keep=without(spec.keep, names))


def without(names: Collection[str], unwanted: Collection[str | None]) -> list[str]:
    return [name for name in names if name not in unwanted]
