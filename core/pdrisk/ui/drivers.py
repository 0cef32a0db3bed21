"""The three views of what drives the risk. A click on a dot opens its patient."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pdrisk.charts.shap import beeswarm_figure, dependence_figure, importance_figure
from pdrisk.explain.shapley import HISTORY
from pdrisk.storage.evaluation import Drivers
from pdrisk.ui.caches import Key, once
from pdrisk.ui.clicks import key_while
from pdrisk.ui.navigation import open_patient
from pdrisk.ui.widgets import card, chart, lasting, table

SHOWN = 12
_METHOD = (
    "Each patient's risk is split among the variables by SHAP values, which add up exactly from a "
    "reference risk to the patient's. Variables that go together share their part."
)


def importance_card(sample: Drivers, key: Key) -> None:
    shap_values = sample.reasons
    caption = "How far each moves a patient's risk on average, in percentage points."
    if len(shap_values.variables) > SHOWN:
        caption = f"The top {SHOWN} of {len(shap_values.variables):,}. {caption}"
    if HISTORY in shap_values.variables:
        caption += f" “{HISTORY.name}” is all that was found at those."
    with card("Which variables matter most?", caption, _METHOD):
        chart(
            once(("importance", key), lambda: importance_figure(shap_values, SHOWN)), "importance"
        )
        if lasting(st.toggle)("List every variable", key="every-variable"):
            places = shap_values.leading()
            names = [shap_values.labels[place] for place in places]
            sizes = (100 * shap_values.importance[places]).round(3)
            table(pd.DataFrame({"Variable": names, "Average change (points)": sizes}), "drivers")


def beeswarm_card(sample: Drivers, key: Key, dot: str) -> None:
    with card(
        "Which values raise the risk, and which lower it?",
        f"Each dot is {dot}: click it to open it. To the right of the line, the value raises the risk. "
        "Large orange dots are high values. For a grey row's categories, see “One variable”.",
        _METHOD,
    ):
        figure = once(("beeswarm", key), lambda: beeswarm_figure(sample.reasons, SHOWN))
        _patients_chart(figure, "beeswarm", sample)


@st.fragment
def dependence_card(sample: Drivers, folder: Key, dot: str) -> None:
    shap_values = sample.reasons
    with card(
        "How does the risk change with one variable?",
        f"Each dot is {dot}, whose risk is raised if it is above the line. "
        "Dots at one value differ because the patients' other values matter "
        "too. Click a dot to open the patient.",
    ):
        ranked = shap_values.leading().tolist()
        place = lasting(st.selectbox)(
            "Variable, most important first",
            [place for place in ranked if shap_values.variables[place] != HISTORY],
            format_func=lambda place: shap_values.variables[place].bare_name,
            key=f"dependence-{folder[0]}",
            width=380,
        )
        _patients_chart(dependence_figure(shap_values, place), "dependence", sample)


def _patients_chart(figure: go.Figure, name: str, sample: Drivers) -> None:
    clicked = chart(
        figure,
        key_while(name, sample.reasons.risk.tobytes()),
        on_select="rerun",
        selection_mode="points",
    )
    for point in clicked["selection"]["points"]:
        open_patient(int(sample.position[point["customdata"]]))
