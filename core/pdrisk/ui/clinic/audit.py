"""The unit's audit, with nothing withheld, and its documents to share."""

from functools import partial

import numpy as np
import streamlit as st

from pdrisk import api
from pdrisk.charts.audit import leaving_figure, organisms_figure, rates_figure
from pdrisk.clinic.audit import Audit
from pdrisk.findings.choices import ENDING_KINDS
from pdrisk.intake.unit_endings import WAYS_TO_LEAVE
from pdrisk.support.plain_text import csv_bytes, in_label, in_markdown
from pdrisk.ui.caches import held
from pdrisk.ui.clinic.open_unit import OpenUnit
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import SYNTHETIC
from pdrisk.ui.publish.files import governance_card
from pdrisk.ui.widgets import card, chart, whole_table
from pdrisk.wording import audit as words
from pdrisk.wording.audit import RateTables

_RATES = (
    "Episodes during PD, over the time on PD in each calendar year, with exact 95% intervals. Rates "
    "cover only the span that the table covers."
)


def audit_section(opened: OpenUnit) -> None:
    if (unit := opened.unit) is None:
        st.info("The audit needs a table of patients, with the dates on which they began PD.")
        return
    audit = held(("audit", opened.key), lambda: Audit(unit))
    _documents(audit)
    for note in words.coverage(audit):
        st.info(in_markdown(note), icon=":material/info:")
    for rates in audit.rates:
        tables = RateTables(audit, rates)
        if tables.years:
            _rates(tables)
            _organism_field(opened, tables)
        else:
            with card(f"{in_markdown(tables.title)}: how often?"):
                st.markdown(words.among_current(audit, rates))
    if len(audit.flow):
        with card("Who came, and who went?", words.FLOW):
            whole_table(words.flow_table(audit), "flow")
            _kinds(opened, audit)
    if each := words.shown_incidence(audit):
        with card("How does PD end?", in_markdown(words.about_incidence(audit))):
            chart(leaving_figure(each), "leaving")
            whole_table(words.incidence_table(audit), "incidence")
    governance_card(next((one.chosen.run for one in opened.models if one.chosen.run), None))


def _documents(audit: Audit) -> None:
    def document(for_word: bool) -> bytes | str:
        from pdrisk.report.audit import audit_for_word, render_audit  # slow to import

        return audit_for_word(audit) if for_word else render_audit(audit)

    stem = f"audit-{audit.unit.date}"
    with st.container(horizontal=True, vertical_alignment="center"):
        download("The audit for Word", partial(document, True), f"{stem}.docx", type="secondary")
        download("As a web page", partial(document, False), f"{stem}.html", type="secondary")
        download("Every rate as CSV", lambda: csv_bytes(words.rates_csv(audit)), f"{stem}.csv")
        st.caption(
            "The two documents withhold groups of fewer than five patients. This screen does not."
            + SYNTHETIC * audit.unit.synthetic
        )


def _rates(tables: RateTables) -> None:
    name, title = tables.rates.dated.name, in_markdown(tables.title)
    if tables.rates.is_peritonitis:
        year = tables.years[-1]["year"].title
        for cell, one in zip(st.columns(3), tables.indicators(len(tables.years) - 1), strict=True):
            known = not np.isnan(one.estimate.value)
            cell.metric(
                f"{one.title}, {year}",
                f"{one.estimate.value:{one.style}}" if known else "–",
                delta_description=f"{one.estimate.interval(one.style)}. {one.verdict}".strip(". "),
                help=f"ISPD's target is {one.aim}. The range is a 95% interval.",
                border=True,
            )
    left, right = st.columns(2) if tables.has_organisms else (st.container(), None)
    with left, card(f"{title}: how often?", help=_RATES):
        chart(rates_figure(tables), f"rates-{name}")
    if right:
        with right, card("Which organisms?", help="Over all of those years, with 95% intervals."):
            chart(organisms_figure(tables), f"organisms-{name}")
    if notes := " ".join(tables.notes()):
        st.caption(in_markdown(notes))
    with st.expander(f"{title}: the figures"):
        whole_table(tables.by_year(), f"years-{name}")
        if tables.has_organisms:
            whole_table(tables.by_organism(), f"by-organism-{name}")
            whole_table(tables.organisms_by_year(), f"organisms-by-year-{name}")


def _organism_field(opened: OpenUnit, tables: RateTables) -> None:
    dated, upload = tables.rates.dated, opened.upload
    if dated.layout.organism or not (tables.rates.is_peritonitis and opened.is_stored and upload):
        return
    key, columns = f"organism-{upload.key}-{dated.name}", dated.table.columns.values()
    labels = [one.name for one in columns if one.kind in ("category", "text")]

    def answer() -> None:
        api.answer(upload, {"table_options": {dated.name: {"organism": st.session_state[key]}}})

    if labels := [one for one in labels if one != dated.layout.patient]:
        label = "The column that names the organism, if there is one"
        st.selectbox(label, labels, None, key=key, on_change=answer, width=360)


def _kinds(opened: OpenUnit, audit: Audit) -> None:
    """For endings that were given a meaning for a model, and no kind."""
    if not (opened.is_stored and (upload := opened.upload)):
        return

    def answer(ending: str, key: str) -> None:
        api.answer(upload, {"ending_kinds": {ending: st.session_state[key]}})

    with st.container(horizontal=True):
        for ending in audit.unsorted_endings:
            key = f"ending-kind-{upload.key}-{ending}"
            st.selectbox(
                in_label(f"“{ending}” means"),
                WAYS_TO_LEAVE,
                None,
                ENDING_KINDS.__getitem__,
                key=key,
                on_change=answer,
                args=(ending, key),
                width=320,
            )
