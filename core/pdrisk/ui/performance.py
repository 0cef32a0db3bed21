"""The Performance screen: the verdict, the evidence one section at a time, and the key figures."""

from collections.abc import Callable

import streamlit as st

from pdrisk.evaluate.setting import CAUTIONS
from pdrisk.report import panels, tables
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.support.plain_text import in_markdown
from pdrisk.ui.caches import once
from pdrisk.ui.evaluation import case_mix_card, kept, show
from pdrisk.ui.messages import errors_shown, warn_quietly
from pdrisk.ui.together import next_step_line
from pdrisk.ui.widgets import card, estimate_metric, lasting, section_choice, whole_table
from pdrisk.wording import evaluation as words
from pdrisk.wording.definitions import computed_scores, definitions
from pdrisk.wording.methods import uncited
from pdrisk.wording.verdict import against_score, statements

_ICONS = (":material/swap_vert:", ":material/target:", ":material/balance:", ":material/history:")


def verdict(evaluation: RunEvaluation) -> None:
    findings = evaluation.run.cohort.findings
    for note in findings.noted(*CAUTIONS):
        st.warning(str(note), icon=":material/warning:")
    with st.container(border=True, gap="xsmall"):
        for icon, (claim, evidence) in zip(_ICONS, statements(evaluation.verdict), strict=False):
            st.markdown(f"{icon}&ensp;**{in_markdown(claim)}**{in_markdown(evidence)}")
        for name, score in evaluation.comparators.items():
            st.markdown(f":material/scoreboard:&ensp;{in_markdown(against_score(name, score))}")
        next_step_line(evaluation)


def how_judged(evaluation: RunEvaluation) -> None:
    method = (
        words.the_event(evaluation),
        words.how_judged(evaluation),
        words.censoring(evaluation),
        kept(words.class_average, evaluation),
    )
    counted = "\n\n".join(in_markdown(uncited(one)) for one in definitions(evaluation.run.cohort))
    st.caption(
        in_markdown(" ".join(filter(None, method))) + " Brackets hold 95% intervals.",
        help=counted or None,
    )


def key_figures(evaluation: RunEvaluation, threshold: float) -> None:
    metrics, rates = evaluation.metrics, evaluation.at(threshold).rates
    figures = (
        ("Separation (AUC)", metrics.auc, ".2f", "0.5 is a coin toss, and 1 is perfect."),
        ("Calibration slope", metrics.calibration_slope, ".2f", "Below 1, risks are too extreme."),
        ("Events caught", rates.sensitivity, ".0%", "Sensitivity, at the threshold in use."),
        ("Flags that are right", rates.precision, ".0%", "Positive predictive value, likewise."),
    )
    for column, (title, estimate, style, meaning) in zip(st.columns(4), figures, strict=True):
        with column:
            estimate_metric(title, estimate, style, help=meaning, border=True)


def evidence(evaluation: RunEvaluation, threshold: float) -> None:
    sections: dict[str, Callable[[RunEvaluation, float], None]] = {"ROC and calibration": _curves}
    if evaluation.run.curves:
        sections["Over time"] = _over_time
    if evaluation.comparators:
        sections["Existing scores"] = _scores
    sections |= {"Usefulness": _usefulness, "All measures": _measures, "Subgroups": _subgroups}
    external = evaluation.run.job.kind == "external"
    sections |= {"Case mix": _case_mix} if external else {"Overfitting": _overfitting}
    name = section_choice("Section", sections, "performance-section")
    with errors_shown():
        sections[name](evaluation, threshold)


def _curves(evaluation: RunEvaluation, threshold: float) -> None:
    with_score = st.session_state.get("with_score", False)
    show(kept(panels.roc, evaluation, threshold), kept(panels.calibration, evaluation, with_score))
    lasting(st.columns(2)[1].toggle)("Show the score before recalibration too", key="with_score")


def _over_time(evaluation: RunEvaluation, threshold: float) -> None:
    run = evaluation.run
    drawn = kept(panels.over_time_panels, evaluation, run.bands(run.view()))
    incidence = once(("incidence", run.key), lambda: panels.incidence(run.cohort))
    show(*drawn.values(), incidence)
    with card("How does it do at each horizon?", words.HORIZONS):
        whole_table(tables.horizons_table(run), "horizons")


def _scores(evaluation: RunEvaluation, threshold: float) -> None:
    for name in evaluation.comparators:
        show(*kept(panels.against_score, evaluation, threshold, name), key=name)
    if computed := computed_scores(evaluation.run.cohort):
        st.caption(in_markdown(uncited(computed)))


def _usefulness(evaluation: RunEvaluation, threshold: float) -> None:
    show(
        kept(panels.distributions, evaluation, threshold), kept(panels.precision_recall, evaluation)
    )
    show(kept(panels.decision, evaluation, threshold))


def _measures(evaluation: RunEvaluation, threshold: float) -> None:
    caption = "Each with its 95% interval. From sensitivity down, they depend on the threshold."
    with card("What are all the figures?", caption):
        whole_table(kept(tables.measures_table, evaluation, threshold), "measures")
    show(kept(panels.confusion, evaluation, threshold), kept(panels.classes, evaluation))


def _overfitting(evaluation: RunEvaluation, threshold: float) -> None:
    show(kept(panels.overfitting, evaluation), kept(panels.folds, evaluation))


def _subgroups(evaluation: RunEvaluation, threshold: float) -> None:
    column = lasting(st.selectbox)(
        "Group patients by",
        evaluation.groupings,
        key="grouping",
        width=420,
        help="Numbers are cut into thirds.",
    )
    show(*kept(panels.subgroups, evaluation, column))
    whole_table(tables.subgroups_table(evaluation.subgroups(column)), "subgroups")


def _case_mix(evaluation: RunEvaluation, threshold: float) -> None:
    run = evaluation.run
    warn_quietly(*run.cohort.findings.notes)
    case_mix_card(run.model.schema, run.cohort, (run.folder.path,))
