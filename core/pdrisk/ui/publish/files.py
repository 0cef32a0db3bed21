"""What may leave the dashboard: the manuscript, its figures, the report and the model file."""

from functools import partial

import streamlit as st

from pdrisk import api
from pdrisk.report.documents import render_report
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.run import Run
from pdrisk.ui.downloads import download
from pdrisk.ui.publish.regression import ratios_of
from pdrisk.ui.widgets import card, file_name, lasting
from pdrisk.wording.risks import file_stem


def _report_card(run: Run) -> None:
    with card("How do I show this to others?"):
        st.markdown(
            "The report is one HTML file that opens without a network and prints well. It uses "
            "your threshold, and holds no patient's identifier or row."
        )
        name = file_name("report", "html")
        download("Download the report", partial(render_report, run), name, type="secondary")


def _export_card(run: Run) -> None:
    with card("How can another hospital use the model?"):
        if not run.job.recipe.family.exportable:
            st.markdown(
                "This model cannot be exported. A nearest-neighbour or support vector model is "
                "made of patients' rows, so sharing it would share them. Train another kind."
            )
            return
        st.markdown(
            "The model file holds no patient's identifier or row. It carries the threshold and "
            "bands that are in use now."
        )
        name = lasting(st.text_input)(
            "Name of the file",
            placeholder="In a study, your unit's name",
            key="model-file-name",
            help="Other units see it in their tables and forest plots.",
        )
        stem = name.strip() or file_stem(run.job)  # the browser mends what no file's name may hold
        download("Export the model", run.export, f"{stem}.pdrisk", type="secondary")


def governance_card(run: Run | None) -> None:
    with card("What will information governance ask?"):
        about = "the model's purpose, tested performance and limits" if run else "what it is for"
        st.markdown(
            f"Two sides on what is stored and where, who can get in, what leaves, and {about}."
        )
        make = partial(api.governance_page, run)
        download("Download the summary", make, "information-governance.html", type="secondary")


def files_section(evaluation: RunEvaluation) -> None:
    left, right = st.columns(2)
    with right:
        _export_card(evaluation.run)
    with left:
        _manuscript_card(evaluation)
    with right:
        _report_card(evaluation.run)
    with left:
        governance_card(evaluation.run)


def _manuscript_card(evaluation: RunEvaluation) -> None:
    from pdrisk.report.manuscript import figures_zip, manuscript

    with card("How do I write it up?"):
        st.markdown(
            "The manuscript is a Word file with the methods as they were really done, the flow "
            "of patients, Table 1, "
            "the ratios, the performance and the references. What only you can supply is highlighted."
        )
        ratios = ratios_of(evaluation)
        download(
            "Download the manuscript",
            lambda: manuscript(evaluation, ratios),
            file_name("manuscript", "docx"),
            type="primary",
        )
        st.markdown(
            "Its figures come on their own too, each as an SVG and as a PNG at 300 dots an inch."
        )
        download(
            "Download the figures",
            lambda: figures_zip(evaluation, ratios),
            file_name("figures", "zip"),
            type="secondary",
        )
