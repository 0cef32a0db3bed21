"""Drivers: what the model's risks depend on."""

import streamlit as st

from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.drivers import beeswarm_card, dependence_card, importance_card
from pdrisk.ui.evaluation import explained_sample
from pdrisk.ui.frame import frame
from pdrisk.ui.messages import show_cautions
from pdrisk.ui.runs import chosen_view, finished_run
from pdrisk.ui.widgets import section_choice
from pdrisk.wording.risks import outcome_name

BARS, SWARM, ONE = "What matters most", "Patient by patient", "One variable"

with frame("Drivers", "What drives the risk?"):
    run = finished_run()
    row = run.cohort.row_name if run.cohort.schedule.repeats else "patient"
    show_cautions(run.model)
    event = chosen_view(run).event
    sample = explained_sample(run, event)
    explained, held_out = len(sample.position), len(run.predictions.position)
    extent = "all" if explained == held_out else f"a random sample of {explained:,} of the"
    st.markdown(
        f"The risk of **{in_markdown(outcome_name(run.model.schema, event))}**, "
        f"explained for {extent} {held_out:,} {row}s "
        "that the model was tested on. This is association, not cause: changing a value need not "
        "change what happens."
    )
    section = section_choice("View", (BARS, SWARM, ONE), "drivers-section")
    dot = f"one {row}"
    if section == BARS:
        importance_card(sample, (run.key, event))
    elif section == SWARM:
        beeswarm_card(sample, (run.key, event), dot)
    else:
        dependence_card(sample, run.key, dot)
