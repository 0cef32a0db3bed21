"""This month's export."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pdrisk.demo import renal, unit
from pdrisk.tables.source import Source
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile, given_files, has_file, has_files
from pdrisk.ui.widgets import card, past_date


def given_export(chosen: ChosenModel, bar: DeltaGenerator) -> NewFile | None:
    """Once there is one, its uploader folds away into the bar. The demo unit brings its own."""
    schema = chosen.model.schema
    demo = _demo_export(schema.spec.outcome) if schema.synthetic else None
    if not (has_files(schema, "clinic") or (demo and not has_file("clinic"))):
        with card(
            "Drop in the unit's latest export",
            "The same kind of file as the model learned from. It is not stored.",
        ):
            return given_files(chosen, "clinic")
    with bar.popover("Another export", icon=":material/upload:"), st.container(width=640):
        given = given_files(chosen, "clinic", demo)
        if given is None or not schema.clock.dated:
            return given
        hint = "Unless you give it, it is the latest date in the file."
        day = past_date("Date of the export", f"until-{given.key}", help=hint)
    return replace(given, tables=given.tables | {"followed_until": day})


@st.cache_resource(show_spinner="Making the synthetic unit's later export")
def _demo_export(outcome: str) -> Source | None:
    makers = {unit.SPEC.outcome: unit.make, renal.SPEC.outcome: renal.make}
    later = makers[outcome]().later if outcome in makers else None
    return later.export().main if later else None
