"""The same patient with other values, or with one more episode."""

from datetime import date

import numpy as np
import streamlit as st

from pdrisk.charts.over_time import patient_curve_figure
from pdrisk.charts.patient import timeline_figure
from pdrisk.explain.case import Case, changeable
from pdrisk.record.clock import Schedule
from pdrisk.storage.run import Run
from pdrisk.support.phrases import whole_percent
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.patient.fields import changed_by_form, clear_button, times_cleared
from pdrisk.ui.patient.risk import badges, episode_columns, episode_names, parts_line
from pdrisk.ui.widgets import card, chart, lasting, section_choice
from pdrisk.wording.assessment import Assessment, beyond_training, interval_text, part_figures

FIELDS = 6
_USUAL_GAP, _RECENT = 30, 730  # days


def what_if_card(run: Run, who: int | str, assessment: Assessment) -> None:
    with card(
        "What if something were different?",
        "This shows how the model sees patients with such values. It is association, and not the "
        "effect that a treatment would have.",
    ):
        row = run.cohort.row_name
        kinds = (f"This {row} had other values", f"Another {row} happened")
        another = (
            run.cohort.schedule is Schedule.ROWS
            and section_choice("What if", kinds, f"what-if-{row}") == kinds[1]
        )
        key = f"what-if-{run.folder.name}-{who}-{assessment.when}-{another}-{times_cleared('what-if')}"
        form, result = st.columns([3, 1], gap="medium")
        with form:
            case, first = assessment.case, _main_reasons(assessment)
            if another:
                case = case.with_episode(_days_later(assessment, key))
                first = episode_columns(run) or first
            changed = changed_by_form(case, first[:FIELDS], key, across=3)
        with result.container(key="what-if-result"):
            _result(assessment, changed, another)
        if another and changed is not None:
            names = episode_names(run, changed)
            chart(timeline_figure(changed, assessment.decision_rule, names), "what-if-timeline")
        elif changed is not None and changed is not case and case.model.end:
            chart(patient_curve_figure(case, changed, 300), "what-if-curve")


def _main_reasons(assessment: Assessment) -> list[int]:
    """A test's latest result, average and change stand together, since none moves another."""
    variables, places = assessment.case.patients.variables, changeable(assessment.case.model.schema)
    sources = dict.fromkeys(
        one.variable.source for one in assessment.explanation.reasons if one.variable
    )
    return [place for source in sources for place in places if variables[place].source == source]


def _days_later(assessment: Assessment, key: str) -> int:
    """Up to today, unless the record is an old one or has no dates."""
    today = np.datetime64(date.today(), "D").astype(int)
    gap = int(today - np.asarray(assessment.case.patients.time)[-1])
    return lasting(st.number_input)(
        f"Days since the latest ({assessment.episodes[-1]})",
        1,
        36_500,
        gap if assessment.case.patients.clock.dated and 0 < gap <= _RECENT else _USUAL_GAP,
        key=f"{key}-days",
        width=320,
        help="Counted up to today if the latest was within two years. For an older "
        "record, choose the gap.",
    )


def _result(assessment: Assessment, changed: Case | None, another: bool) -> None:
    if changed is not None:
        event = assessment.decision_rule.event
        risk = changed.risk(event)
        before = float(assessment.case.risks.risk[-1, event]) if another else assessment.risk
        st.metric(
            "Risk then" if another else "Risk with these values",
            whole_percent(risk),
            f"{moved:+} points" if (moved := round(100 * risk) - round(100 * before)) else None,
            delta_arrow="up" if risk > before else "down",
            delta_color="orange" if risk > before else "blue",
        )
        if interval := interval_text(changed, assessment.decision_rule):
            st.caption(in_markdown(interval))
        if parts := changed.part_risks(event):
            st.markdown(parts_line(parts, risk))
        st.markdown(badges(assessment.decision_rule, risk))
        recorded = f"{'At the latest' if another else 'As recorded'}: {whole_percent(before)}"
        if parts and risk != before and not another:
            recorded += f" ({' + '.join(part_figures(assessment.parts, before))})"
        st.caption(in_markdown(recorded))
        warn_quietly(beyond_training(changed))
    clear_button("Start again", "what-if")
