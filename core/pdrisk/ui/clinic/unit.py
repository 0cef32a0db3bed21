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
from pdrisk.ui.widgets import card, chart, metric_row
from pdrisk.wording.risks import within

_RATES = (
    "Episodes during PD, over the time at risk in each calendar year, with exact 95% "
    "intervals. A relapse is no new episode, and is left out. Rates cover only the span that the "
    "table covers."
)


def unit_section(chosen: ChosenModel, given: NewFile, clinic: Clinic) -> None:
    figures = once(
        ("unit", given.key, repr(given.answers())), lambda: unit_figures(given.export, clinic.new)
    )
    risks = clinic.risks(clinic.today)
    known = int(np.isfinite(risks).sum())
    current = len(risks) + len(clinic.without_episodes)
    expected = f"Events expected {in_markdown(within(chosen.model.schema))}"
    tiles = {
        "Current patients": (f"{current:,}", f"{known:,} with a risk"),
        expected: (f"{np.nansum(risks):,.0f}", "among those with a risk"),
    }
    if figures:
        lately, in_all = (figures.leaving[one].sum() for one in ("In the last 12 months", "In all"))
        tiles["Patient-years"] = f"{figures.patient_years:,.0f}", "in this export"
        tiles["Left in the last 12 months"] = f"{lately:,}", f"{in_all:,} in all"
    metric_row(tiles)
    if figures is None:
        st.caption(
            "Patient-years and rates need a table of patients with the dates on which they started."
        )
        return
    left, right = st.columns([7, 5])
    for name, rates in figures.rates.items():
        if len(rates):
            with left, card(f"{in_markdown(name)}: how often?", help=_RATES):
                target = ISPD_PERITONITIS if mentions(name, "peritonitis") else None
                chart(rates_figure(rates, target), f"rates-{name}")
                download("Download CSV", partial(csv_bytes, rates), f"rates-{name}.csv")
    if len(figures.leaving):
        place = right if figures.rates else left
        with place, card("How do patients leave?", "In all (and in the last 12 months)."):
            chart(leaving_figure(figures.leaving), "leaving")
