"""The ratios, the formula with its calculator, and what a simpler model would cost."""

from functools import partial

import streamlit as st

from pdrisk.api import launcher, start_training
from pdrisk.charts.publishing import MOST_ROWS, nomogram_figure, ratios_figure, simplicity_figure
from pdrisk.explain.formula import Formula, why_no_formula
from pdrisk.explain.ratios import Ratios
from pdrisk.models import MODELS
from pdrisk.models.families.points import MOST_VARIABLES
from pdrisk.report.calculator import render_calculator
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.support.plain_text import csv_bytes, in_markdown
from pdrisk.training.recipe import Recipe
from pdrisk.training.simplicity import auc_by_variables
from pdrisk.ui.caches import worked_out_once
from pdrisk.ui.downloads import download
from pdrisk.ui.messages import warn_quietly
from pdrisk.ui.train.sections import watch
from pdrisk.ui.widgets import card, chart, file_name, table
from pdrisk.wording import publishing as words
from pdrisk.wording.methods import ratio_methods, uncited

_NEAR_ENOUGH = 0.005  # of AUC


def ratios_of(evaluation: RunEvaluation) -> Ratios:
    return worked_out_once(
        ("ratios", evaluation.run.key, evaluation.event),
        "Fitting the regressions",
        evaluation.ratios,
    )


def ratios_section(evaluation: RunEvaluation) -> None:
    ratios = ratios_of(evaluation)
    about = (
        f"{words.ratio_title(ratios)}s in the whole cohort. Right of 1 raises the risk. They "
        "are associations, not causes."
    )
    if len(ratios.table) > MOST_ROWS:
        about += f" The chart has the {MOST_ROWS} clearest."
    with card(
        "How strongly does each variable go with the event?",
        about,
        uncited(ratio_methods(ratios).text),
    ):
        for note in words.ratio_notes(ratios):
            if note == words.PROPORTIONAL:
                st.caption(note)
            else:
                warn_quietly(note)
        if figure := ratios_figure(ratios):
            chart(figure, "ratios-chart")
        table(words.ratios_table(ratios), "ratios", height=min(520, 38 + 35 * len(ratios.table)))


def formula_section(evaluation: RunEvaluation) -> None:
    formula = Formula.of(evaluation.run.model)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "This is the very model that was validated. Its calculator is one file, which works "
            "offline and on a phone.",
            width="stretch",
        )
        download(
            "Download the calculator",
            partial(render_calculator, evaluation),
            file_name("calculator", "html"),
            type="primary",
        )
        download(
            "Formula as CSV",
            lambda: csv_bytes(words.formula_csv(formula)),
            file_name("formula", "csv"),
        )
    if nomogram := nomogram_figure(formula):
        with card("How do I read a risk without a computer?", words.nomogram_key(formula)):
            chart(nomogram, "nomogram")
    with card("How is the risk worked out?", in_markdown(" ".join(words.how_to_work_it(formula)))):
        each = words.formula_tables(formula)
        places = st.columns([2, 1]) if formula.kind == "points" else [st.container() for _ in each]
        for number, (place, (caption, rows)) in enumerate(zip(places, each.items(), strict=True)):
            with place:
                st.caption(caption)
                table(rows, ("terms", "risks")[number], height=min(640, 38 + 35 * len(rows)))


def simplicity_section(evaluation: RunEvaluation) -> None:
    run = evaluation.run
    if run.job.kind != "train":
        st.markdown(
            "This run validates a finished model. To see what a simpler one would cost, choose a "
            "run that trained one."
        )
        return
    launcher()
    if reason := why_no_formula(run.model):
        st.caption(
            reason
            if run.job.recipe.family.printable
            else "This model has no formula or calculator. A simpler one has both, and may do nearly as well."
        )
    areas = worked_out_once(
        ("simplicity", run.key, evaluation.event),
        "Trying fewer variables",
        lambda _: auc_by_variables(run.cohort, run.job.recipe, evaluation.risks, evaluation.event),
    )
    left, right = st.columns([7, 4])
    with (
        left,
        card(
            "What does simplicity cost?",
            "A logistic regression of the best few variables, on this run's own held-out patients.",
            "Each split chooses its variables from its training patients alone. The shading is a "
            "95% band. Picking the number from this curve flatters it a little.",
        ),
    ):
        chart(simplicity_figure(areas, evaluation.metrics.auc), "simplicity")
    near_best = max(area.value for area in areas) - _NEAR_ENOUGH
    enough = next((count for count, area in enumerate(areas, 1) if area.value >= near_best), 1)
    with right, card("Train the simple model"):
        # A result's effect fades, so one Cox model of renewed predictions fits no horizon well.
        kinds = ["cox"] if run.cohort.follow_up and not run.cohort.spec.every else []
        kinds += ["logistic", "points"] if len(run.cohort.classes) == 2 else ["logistic"]
        model = st.radio(
            "As", kinds, format_func=lambda name: MODELS[name].title, key="simple-kind"
        )
        most = min(len(areas), MOST_VARIABLES if model == "points" else len(areas))
        count = st.number_input(
            "Most variables", 1, most, min(enough, most), key=f"simple-count-{run.key}-{model}"
        )
        st.markdown(
            f"Expect an AUC near **{areas[count - 1].value:.2f}**, against this run's "
            f"{evaluation.metrics.auc.value:.2f}."
        )
        if st.button("Train it", type="primary", icon=":material/play_arrow:"):
            splits = run.job.recipe.model_dump(include={"validation", "training_share", "seed"})
            recipe = Recipe(model=model, most_variables=count, **splits)
            watch(start_training(run.cohort.with_horizon_first(), recipe))
