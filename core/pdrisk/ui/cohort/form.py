"""The fields of the form that turns a file into a cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from pdrisk.api.stored import Upload
from pdrisk.errors import InputError
from pdrisk.findings import Answers
from pdrisk.record.rules import COMPARISONS, STARTS_WITH
from pdrisk.support.plain_text import in_markdown
from pdrisk.tables.lookup import levels_of
from pdrisk.tables.table import Column, Table
from pdrisk.ui.widgets import some_of
from pdrisk.wording.risks import span_text


@dataclass(frozen=True)
class Form:
    upload: Upload
    tables: dict[str, Table]  # the patients' under an empty name
    start: Answers  # as confirmed before, or else as proposed
    key: str
    timeline: str  # its table, or else the patients' empty name

    @property
    def columns(self) -> dict[str, Column]:
        """Of two with one name, the timeline's, or else the earlier table's."""
        tables = [self.tables[self.timeline], *self.tables.values()]
        return {name: one for table in reversed(tables) for name, one in table.columns.items()}

    def lasting(self, name: str, start: Any) -> dict[str, Any]:
        """A widget's arguments, so that it starts from there and outlasts a look at another screen."""
        st.session_state.setdefault(f"{name}-{self.key}", start)
        return {"key": f"{name}-{self.key}", "persist_state": "session"}

    def choice(self, label: str, options: Sequence[str], start: str | None, **more: Any) -> Any:
        """It can be cleared."""
        more.setdefault("placeholder", "None")
        return st.selectbox(
            label,
            options,
            None,
            **self.lasting(f"{label}-{start}", start if start in options else None),
            **more,
        )


SPANS = ("1m", "3m", "6m", "1y", "2y", "3y", "5y", "10y")


def span_or_typed(span: str, unit: str) -> str:
    try:
        return span_text(span, unit)
    except InputError:  # it is refused on Confirm
        return span


def rules_field(
    form: Form,
    key: str,
    columns: Mapping[str, Column | None],
    start: Sequence[str],
    placeholder: str,
) -> list[str]:
    """Rules about these columns. One that is `None` is worked out, as an age is."""
    field = form.lasting(key, list(start))
    with st.container(gap="xxsmall"):
        rules = some_of(
            "Rules" if key == "only" else "Rules for its rows",
            st.session_state[field["key"]],
            accept_new_options=True,
            placeholder=placeholder,
            label_visibility="collapsed",
            **field,
        )
        with st.popover(
            "Add a rule",
            type="tertiary",
            icon=":material/add:",
            key=f"rule-{key}-{form.key}-{len(rules)}",
        ):
            name = st.selectbox("Column", list(columns), width=360, key=f"{key}-column")
            column = columns.get(name)
            levels = levels_of(column)[1] if column and column.kind in ("category", "text") else ()
            sign = st.segmented_control(
                "Comparison",
                ["=", "!=", STARTS_WITH] if levels else list(COMPARISONS),
                default="=" if levels else ">=",
                required=True,
                format_func=in_markdown,
                key=f"{key}-sign-{bool(levels)}",
            )
            value = (
                st.selectbox(
                    "Value", levels[:300], accept_new_options=True, key=f"{key}-level-{name}"
                )
                if levels
                else st.text_input(
                    "Value",
                    key=f"{key}-value",
                    placeholder="2020-01-31" if column and column.kind == "date" else "A number",
                )
            )

            def add() -> None:
                typed = st.session_state.get(f"{key}-value", value) if not levels else value
                if typed:
                    st.session_state[field["key"]] = [*rules, f"{name} {sign} {typed}"]

            st.button("Add", type="primary", on_click=add, key=f"{key}-add")
    return rules
