"""The HTML documents: a run's report, of aggregates only, and one patient's page. Neither fetches."""

import json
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
from pdrisk.charts.patient import PERSON
from pdrisk.charts.performance import POINTS
from pdrisk.charts.shap import importance_figure
from pdrisk.charts.threshold import confusion_figure
from pdrisk.cohort.describe import TABLE_ONE_KEY
from pdrisk.progress import Progress, silent
from pdrisk.report import panels, small_cells, tables
from pdrisk.report.panels import by_patient
from pdrisk.storage.evaluation import RunEvaluation, drivers
from pdrisk.storage.run import Run, View
from pdrisk.support.locations import ASSETS
from pdrisk.support.parallel import default_jobs
from pdrisk.support.phrases import percent
from pdrisk.support.plain_text import csv_bytes
from pdrisk.wording import evaluation as words
from pdrisk.wording.assessment import Assessment, beyond_training, contribution_text, main_reasons
from pdrisk.wording.findings import step_text
from pdrisk.wording.methods import model_methods, uncited
from pdrisk.wording.risks import points, the_question
from pdrisk.wording.sample_size import sample_size_advice_for
from pdrisk.wording.verdict import against_score, cautions, statements


def template(name: str, **filters: Callable[[Any], str]) -> Template:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, **filters}
    return environment.get_template(name)


def render_report(run: Run, progress: Progress = silent) -> str:
    """At the run's saved class, threshold and bands. `progress` follows the SHAP values."""
    view = run.view()
    evaluation = RunEvaluation(run, view.event)
    shap_values = drivers(run, view.event, default_jobs(), progress).reasons
    return template("report.html", plot=_plot, csv_link=_csv_link, uncited=uncited).render(
        _study(evaluation)
        | _performance(evaluation, run.threshold(view))
        | _threshold(evaluation, view),
        importance=importance_figure(shap_values),
        explained=len(shap_values.risk),
        today=date.today(),
        plotly=Markup(get_plotlyjs()),
        config=theme.CONFIG,
    )


def _study(evaluation: RunEvaluation) -> dict[str, Any]:
    run, cohort, recipe = evaluation.run, evaluation.run.cohort, evaluation.run.job.recipe
    findings, external = cohort.findings, run.job.kind == "external"
    # The findings also hold single cells and line numbers, so the template gets only their counts.
    return {
        "job": run.job,
        "recipe": recipe,
        "recipe_json": json.dumps(recipe.model_dump(), separators=(", ", ": ")),
        "methods": model_methods(run),
        "table_one_key": TABLE_ONE_KEY,
        "settings": {k: v for k, v in run.model.settings.items() if isinstance(v, int | float)},
        "cautions": _cautions(run),
        "external": external,
        "study": words.study_title(run),
        "spec": cohort.spec,
        "question": the_question(cohort, run.horizons),
        "incidence": cohort.follow_up and panels.incidence(cohort),
        "patients": findings.patients,
        "flow": pd.DataFrame(
            {
                "Step": step_text(step, cohort.spec),
                "Rows": f"{step.rows:,}",
            }
            for step in findings.flow
        ),
        "set_aside": pd.DataFrame(
            findings.set_aside.items(), columns=["Column", "Set aside since"]
        ),
        "kept": findings.kept,
        "blanked": sum(odd.count for odd in findings.blanked),
        "changed": sum(odd.count for odd in findings.changed),
        "unusual": sum(odd.count for odd in findings.unusual),
        "notes": len(findings.notes),
        "sample_size": "" if external else sample_size_advice_for(cohort),
        "characteristics": small_cells.characteristics(cohort),
        "case_mix": small_cells.case_mix(run.model.schema, cohort.patients) if external else None,
        "case_mix_key": words.CASE_MIX,
    }


def _cautions(run: Run) -> list[str]:
    said = cautions(run.model)
    if run.job.synthetic and not run.model.schema.synthetic:
        said.append("It is judged here on synthetic patients.")
    return [*said, *map(str, run.cohort.findings.noted("seen_before", "own_patients"))]


def _performance(evaluation: RunEvaluation, threshold: float) -> dict[str, Any]:
    run = evaluation.run
    charts = [
        panels.roc(evaluation, threshold),
        panels.calibration(evaluation, with_score=True),
        panels.distributions(evaluation, threshold),
        panels.decision(evaluation, threshold),
        panels.precision_recall(evaluation),
        panels.overfitting(evaluation),
        panels.folds(evaluation),
        panels.classes(evaluation),
    ]
    return {
        "verdict": statements(evaluation.verdict),
        "unit": words.unit_of(evaluation),
        "event": words.the_event(evaluation),
        "how_judged": words.how_judged(evaluation),
        "censoring": words.censoring(evaluation),
        "class_average": words.class_average(evaluation),
        "measures": tables.measures_table(evaluation, threshold),
        "horizons": tables.horizons_table(run) if run.curves else None,
        "over_time": list(panels.over_time_panels(evaluation, run.bands(run.view())).values()),
        "scores": [
            (against_score(name, one), panels.against_score(evaluation, threshold, name))
            for name, one in evaluation.comparators.items()
        ],
        "charts": [chart for chart in charts if chart is not None],
        "subgroups": {
            column: _subgroups(evaluation, column) for column in evaluation.shared_groupings
        },
    }


def _subgroups(evaluation: RunEvaluation, column: str) -> dict[str, Any]:
    groups = evaluation.subgroups(column)
    shown = small_cells.large_groups(groups)
    return {"table": tables.subgroups_table(shown), "withheld": len(groups) - len(shown)}


def _threshold(evaluation: RunEvaluation, view: View) -> dict[str, Any]:
    threshold, offered = evaluation.run.threshold(view), tables.on_offer(evaluation, view)
    result = evaluation.at(threshold)
    if view.event not in view.own and view.rule != "own":
        del offered[words.RULE_NAMES["own"]]
    return {
        "threshold": threshold,
        "rule": words.RULE_NAMES[view.rule],
        "rationale": words.threshold_rationale(view),
        "at_threshold": words.at_threshold(evaluation, threshold),
        "in_100": words.in_100(evaluation, result),
        "expected": words.expected_in_new_patients(evaluation),
        "matrices": [(name, one.threshold, confusion_figure(one)) for name, one in offered.items()],
        "thresholds": tables.thresholds_table(offered),
        "bands": tables.bands_table(evaluation, evaluation.run.bands(view)),
        "bands_edited": view.event in view.bands,
        "losses": tables.losses_table(evaluation),
        "loss_charts": panels.losses_calibration(evaluation) if evaluation.by_loss else (),
        "by_patient": by_patient(evaluation, threshold),
    }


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
        person=[" ".join(f"{z.real:.3f},{-z.imag:.3f}" for z in part) for part in PERSON],
        episodes=episodes[-MOST_EPISODES:] if len(risks) > 1 else [],
        beyond=beyond_training(case),
        theme=theme,
    )


def render_clinic_list(
    rows: pd.DataFrame, title: str, about: Sequence[str], names: Sequence[str]
) -> str:
    """For the team meeting. `names` are the file's own columns that are on show."""
    return template("clinic_list.html", points=points).render(
        rows=rows.to_dict("records"), title=title, about=about, names=names, theme=theme
    )
