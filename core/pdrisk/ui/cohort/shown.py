"""The cohort on screen: what is worked out from it once, and the changes that it accepts."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.runs.uploads import Upload
from pdrisk.ui.cohorts import cohort_of
from pdrisk.ui.messages import for_screen
from pdrisk.ui.widgets import table

Result = TypeVar("Result")


@dataclass(frozen=True)
class Shown:
    upload: Upload
    cohort: Cohort

    @property
    def key(self) -> str:
        return f"{self.upload.path} {self.cohort.spec.model_dump_json()}"

    def once(self, name: str, compute: Callable[[], Result]) -> Result:
        return once(f"{name} {self.key}", compute)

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


def once(key: str, compute: Callable[[], Result]) -> Result:
    """`key` must say all that the result depends on."""
    return _once(key, compute)


@st.cache_resource(max_entries=24, show_spinner="Working it out…")
def _once(key: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


def table_with_shares(
    rows: pd.DataFrame, name: str, shares: Collection[str], **options: Any
) -> None:
    """The columns in `shares` are shown in per cent, and other numbers to two decimals."""
    rows = rows.assign(**{column: 100 * rows[column] for column in shares})
    formats = {
        column: st.column_config.NumberColumn(format="%.1f%%" if column in shares else "%.2f")
        for column in rows.select_dtypes(float)
    }
    table(rows, name, column_config=formats, placeholder="", **options)


def without(names: Collection[str], unwanted: Collection[str | None]) -> list[str]:
    return [name for name in names if name not in unwanted]
