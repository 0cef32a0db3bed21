"""The unit at a glance."""

from functools import partial

import numpy as np
import streamlit as st

from pdrisk.charts.clinic import leaving_figure, rates_figure
from pdrisk.clinic.current import Clinic
from pdrisk.clinic.unit_figures import ISPD_PERITONITIS, unit_figures
from pdrisk.clinical.lexicon import mentions
from pdrisk.support.plain_text import csv_bytes, in_markdown
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.apply.new_file import NewFile
from pdrisk.ui.caches import once
from pdrisk.ui.downloads import download
from pdrisk.ui.widgets import card, chart
from pdrisk.wording.risks import within

_RATES = (
    "Episodes during PD, over the time at risk in each calendar year, with exact 95% "
    "intervals. Every row counts as an episode, so relapses that the guideline would not count "
    "again do count here."
)


def unit_section(chosen: ChosenModel, given: NewFile, clinic: Clinic) -> None:
    figures = once(
        ("unit", given.key, repr(given.answers())), lambda: unit_figures(given.export, clinic.new)
    )
    risks = clinic.risks(clinic.today)
    known = int(np.isfinite(risks).sum())
    tiles = {
        "Current patients": (
            f"{len(risks) + len(clinic.without_episodes):,}",
            f"{known:,} with a risk",
        ),
        f"Events expected {in_markdown(within(chosen.model.schema))}": (
            f"{np.nansum(risks):,.0f}",
            "among those with a risk",
        ),
    }
    if figures:
        tiles |= {
            "Patient-years": (f"{figures.patient_years:,.0f}", "in this export"),
            "Left in the last 12 months": (
                f"{figures.leaving['In the last 12 months'].sum():,}",
                f"{figures.leaving['In all'].sum():,} in all",
            ),
        }
    for cell, (label, (value, detail)) in zip(st.columns(4), tiles.items(), strict=False):
        cell.metric(label, value, delta_description=detail, border=True)
    if figures is None:
        st.caption(
            "Patient-years and rates need a table of patients with the dates on which they started."
        )
        return
    left, right = st.columns([7, 5])
    for name, rates in figures.rates.items():
        if len(rates):
            with left, card(f"{in_markdown(name)}: how often?", help=_RATES):
                chart(
                    rates_figure(
                        rates, ISPD_PERITONITIS if mentions(name, "peritonitis") else None
                    ),
                    f"rates-{name}",
                )
                download("Download CSV", partial(csv_bytes, rates), f"rates-{name}.csv")
    if len(figures.leaving):
        with (
            right if figures.rates else left,
            card("How do patients leave?", "In all (and in the last 12 months)."),
        ):
            chart(leaving_figure(figures.leaving), "leaving")
