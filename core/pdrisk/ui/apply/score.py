"""A file of new patients as a ranked worklist."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pdrisk import api
from pdrisk.clinic.worklist import PatientList, worklist
from pdrisk.findings import finding
from pdrisk.intake.matching import MatchedPatients
from pdrisk.support.phrases import NOT_A_DEVICE, percent
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.risk_model import RiskModel
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import given_files
from pdrisk.ui.caches import Deferred, once
from pdrisk.ui.downloads import list_downloads
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.navigation import link
from pdrisk.ui.patient.risk import part_config
from pdrisk.ui.widgets import card, lasting, metric_row, patients_table
from pdrisk.wording.assessment import cut_offs, parts_doubt
from pdrisk.wording.clinic import (
    SPANS,
    interval_cells,
    part_titles,
    rounded_parts,
    worklist_reasons,
)
from pdrisk.wording.findings import file_notes, own_notes
from pdrisk.wording.risks import outcome_name
from pdrisk.wording.verdict import cautions

MOST_SHOWN = 1000
_COLUMNS: dict[str, Any] = {
    "rank": st.column_config.NumberColumn("Rank", width=50),
    "patient": "Patient",
    "episode": "As of",
    "risk": st.column_config.ProgressColumn(
        "Risk", width=110, format="%.0f%%", min_value=0, max_value=100
    ),
    "interval": st.column_config.TextColumn("95% interval", width=90, help=SPANS),
    "band": st.column_config.TextColumn("Band", width=70),
    "flagged": st.column_config.TextColumn("Flagged", width=65),
    "main_reasons": st.column_config.TextColumn("Main reasons (points of risk)", width=330),
    "note": st.column_config.TextColumn("Notes", width=200),
}


def score_section(chosen: ChosenModel) -> None:
    model, decision_rule = chosen.model, chosen.decision_rule
    with card(
        "Which new patients should be seen first?",
        "New patients get the final model's risk. For a patient of the training cohort it can "
        "differ from the one on the Patient screen. The file is not stored.",
    ):
        if (given := given_files(chosen, "score")) is None:
            return
        every = model.schema.schedule.repeats and lasting(st.toggle)(
            f"List every {model.schema.row_name}, not just the latest", key="every-episode"
        )
    if (matched := given.read(partial(api.read_patients, model))) is None:
        return
    key = given.key, chosen.key, repr(given.answers()), repr(decision_rule), every
    listed = once(("worklist", key), lambda: worklist(model, matched, decision_rule, every))
    rows, group = listed.table, matched.patients.group
    explained = Deferred(
        ("worklist reasons", key), lambda: rows.assign(main_reasons=worklist_reasons(listed))
    )
    if gone := len(np.setdiff1d(group, group[~matched.left])):
        st.info(str(finding("have_left", patients=gone)), icon=":material/person_remove:")
    if rows.empty:
        return
    if model.schema.horizon is not None and matched.patients.clock.dated:
        link("Clinic", "These risks do not count from today. For those that do, see Clinic")
    _headline(rows, chosen, every)
    about = _about(chosen, matched, listed)
    with card("Worklist, highest risk first", in_markdown(" ".join(about))):
        notes = file_notes(matched.findings)
        warn_quietly(*notes)
        shown = explained.result() if explained.is_done else rows
        _show(
            shown.assign(note=own_notes(shown["note"], matched.findings)),
            model,
            decision_rule.threshold,
        )
        about = [chosen.title, *about, *notes, *cautions(model), NOT_A_DEVICE]
        with st.container(horizontal=True):
            list_downloads(explained.result, about, f"worklist-{chosen.stem}")
    explained.finish()


def _headline(rows: pd.DataFrame, chosen: ChosenModel, episodes: bool) -> None:
    counted = f"{chosen.model.schema.row_name.capitalize()}s" if episodes else "Patients"
    figures = {
        counted: f"{len(rows):,}",
        f"Flagged at {percent(chosen.decision_rule.threshold)}": f"{rows['flagged'].sum():,}",
        "Average risk": percent(rows["risk"].mean()),
        "With a note to check": f"{(rows['note'] != '').sum():,}",
    }
    metric_row({label: (figure, None) for label, figure in figures.items()})


def _about(chosen: ChosenModel, matched: MatchedPatients, listed: PatientList) -> list[str]:
    decision_rule, explained = chosen.decision_rule, listed.most_explained
    lines = [
        f"Risk: {outcome_name(chosen.model.schema, decision_rule.event)}.",
        cut_offs(decision_rule),
        "The reasons are associations, not causes.",
    ]
    if doubt := parts_doubt(chosen.model):
        lines.append(doubt)
    if len(listed.table) > explained:
        lines.append(f"Reasons are given for the {explained} highest risks.")
    if matched.synthetic:
        lines.append("These patients are synthetic.")
    return lines


def _show(rows: pd.DataFrame, model: RiskModel, threshold: float) -> None:
    parts = part_titles(model)
    if model.uncertainty:
        rows = rows.copy()
        rows.insert(
            list(rows).index("risk") + 1, "interval", interval_cells(rows, model, threshold)
        )
    noted = rows["note"] != ""
    if noted.any() and lasting(st.toggle)("Only the rows with a note", key="only-noted"):
        rows = rows[noted]
    shown = rows.head(MOST_SHOWN)
    shown = shown.assign(
        risk=100 * shown["risk"],
        flagged=shown["flagged"].map({1: "Yes", 0: "No"}).fillna(""),
        **rounded_parts(shown, parts),
    )
    known = _COLUMNS | part_config(parts)
    columns = {n: known[n] for n in rows if n in known and (n != "note" or noted.any())}
    patients_table(shown, columns, 520, key="worklist")
    if len(rows) > MOST_SHOWN:
        st.caption(f"The first {MOST_SHOWN:,} are shown. The downloads hold every row.")
