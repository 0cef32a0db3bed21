"""The HTML documents, none of which fetches anything."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup
from plotly.io import to_json
from plotly.offline import get_plotlyjs

from pdrisk.charts import theme
from pdrisk.charts.over_time import patient_curve_figure
from pdrisk.charts.patient import PERSON_IN_SVG, icon_colours, icon_key
from pdrisk.charts.performance import POINTS
from pdrisk.clinic.agenda import Agenda
from pdrisk.progress import Progress, silent
from pdrisk.report.blocks import Block, PrintFigure
from pdrisk.report.sections import WriteUp
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run
from pdrisk.support.locations import ASSETS
from pdrisk.support.phrases import percent, whole_percent
from pdrisk.support.plain_text import csv_bytes
from pdrisk.wording import evaluation as words
from pdrisk.wording.agenda import changes, model_cautions
from pdrisk.wording.assessment import (
    Assessment,
    beyond_training,
    contribution_text,
    main_reasons,
    part_figures,
    parts_doubt,
)
from pdrisk.wording.methods import uncited
from pdrisk.wording.risks import points
from pdrisk.wording.verdict import cautions, statements


def template(name: str, **filters: Callable[[Any], str]) -> Template:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "whole": whole_percent, **filters}
    return environment.get_template(name)


def render_report(run: Run, progress: Progress = silent) -> str:
    """At the run's saved class, threshold and bands. `progress` follows the SHAP values."""
    write_up = WriteUp(RunEvaluation(run, run.view().event), progress=progress)
    evaluation = write_up.evaluation
    return template("report.html", plot=_plot, csv_link=_csv_link, uncited=uncited).render(
        job=run.job,
        study=words.study_title(run),
        today=date.today(),
        cautions=words.run_cautions(run),
        event=words.the_event(evaluation),
        how_judged=words.how_judged(evaluation),
        verdict=statements(evaluation.verdict),
        in_100=words.in_100(evaluation, evaluation.at(write_up.threshold)),
        blocks=[(type(block).__name__, block) for block in write_up.blocks()],
        plotly=Markup(get_plotlyjs()),
        config=theme.CONFIG,
    )


def _plot(figure: go.Figure) -> str:
    content = figure.to_dict()
    # In a small cohort, the thresholds along the ROC come close to listing every patient's risk.
    content["data"] = [trace for trace in content["data"] if trace.get("name") != POINTS]
    return to_json(content, validate=False)


def _csv_link(table: pd.DataFrame) -> str:
    return f"data:text/csv;base64,{b64encode(csv_bytes(table)).decode()}"


MOST_EPISODES = 6  # more would not fit the page


def render_patient_summary(assessment: Assessment, model_title: str, doubt: str = "") -> str:
    case, steps = assessment.case, assessment.explanation.steps()
    levels = np.cumsum([0, *(step.contribution for step in steps)])
    edges = 100 * (levels - levels.min()) / (np.ptp(levels) or 1)
    risks = case.risks.risk[:, assessment.decision_rule.event]
    episodes = list(zip(assessment.episodes, risks, strict=False))[: case.index + 1]
    return template(
        "patient_summary.html",
        points=points,
        main_reasons=main_reasons,
        contribution_text=contribution_text,
    ).render(
        assessment=assessment,
        model_title=model_title,
        doubt=doubt,
        cautions=cautions(case.model),
        today=f"{date.today():%d %b %Y}",
        bars=zip(steps, np.minimum(edges[:-1], edges[1:]), np.abs(np.diff(edges)), strict=True),
        person=PERSON_IN_SVG,
        colours=icon_colours(assessment.parts_of_hundred, assessment.competing_of_hundred),
        key=icon_key(assessment),
        parts=part_figures(assessment.parts, assessment.risk),
        episodes=episodes[-MOST_EPISODES:] if len(risks) > 1 else [],
        parts_doubt=parts_doubt(case.model),
        beyond=beyond_training(case),
        curve=case.model.end
        and _svg_link(PrintFigure("", "", patient_curve_figure(case, height=220))),
        theme=theme,
    )


def render_clinic_list(agenda: Agenda, rows: pd.DataFrame, title: str, about: Sequence[str]) -> str:
    """For the team meeting. `rows` are some of those that the screen shows."""
    shares = rows.select_dtypes("number").map("{:.0f}%".format, na_action="ignore")
    rows = rows.assign(**shares.astype("str").fillna("–"))
    if "Notes" in rows:  # the page has no room for a column of each
        notes = rows.pop("Notes")
        rows["What changed"] = (rows["What changed"] + "\n" + notes).str.strip()
        rows = rows.rename(columns={"What changed": "What changed, and notes"})
    table = agenda.table.loc[rows.index]
    return template("clinic_list.html").render(
        rows=rows.drop(columns="Plan").loc[:, (rows != "").any()].assign(Plan=rows["Plan"]),
        marked=list(table["flagged"] | table["alerts"].map(bool).astype(bool)),
        title=title,
        cautions=model_cautions(agenda),
        changes=changes(agenda),
        about=about,
        theme=theme,
    )


def render_blocks(blocks: Sequence[Block]) -> str:
    """A short document, whose first block is its title. Its figures are pictures."""
    return template("document.html", svg_link=_svg_link).render(
        blocks=[(type(block).__name__, block) for block in blocks]
    )


def _svg_link(figure: PrintFigure) -> str:
    from pdrisk.charts.print import image  # slow to import

    return (
        f"data:image/svg+xml;base64,{b64encode(image(figure.chart, 'svg', figure.width)).decode()}"
    )
