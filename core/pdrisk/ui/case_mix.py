"""How another cohort's patients differ from those that a model learned from."""

import streamlit as st

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.describe import DIFFERENCE, case_mix
from pdrisk.cohort.schema import Schema
from pdrisk.report.words import CASE_MIX
from pdrisk.ui.once import Key, once
from pdrisk.ui.widgets import card, table_with_shares

LARGE = 0.5  # standard deviations


def case_mix_card(schema: Schema, cohort: Cohort, key: Key) -> None:
    mix = once(("case mix", *key), lambda: case_mix(schema, cohort.patients))
    large = mix["Variable"][mix[DIFFERENCE].abs() >= LARGE].nunique()
    with card("How do these patients differ from those the model learned from?", CASE_MIX):
        st.markdown(f"Variables with a large difference: **{large or 'none'}**.")
        largest_first = mix.sort_values(DIFFERENCE, key=abs, ascending=False)
        table_with_shares(largest_first, "case-mix", mix.filter(like="Missing").columns)
