"""What may leave the dashboard, the report and the model file, and the way back in for a model."""

import streamlit as st

from pdrisk.errors import InputError
from pdrisk.storage.run import Run
from pdrisk.tables.source import Source
from pdrisk.ui.apply.chosen import ChosenModel, imported_names
from pdrisk.ui.downloads import download
from pdrisk.ui.evaluation import explained_sample
from pdrisk.ui.messages import show_refusal
from pdrisk.ui.selection import select, workspace
from pdrisk.ui.widgets import card
from pdrisk.wording.risks import file_stem

_UPLOADER = "model-file"


def share_section(chosen: ChosenModel) -> None:
    if (run := chosen.run) is None:
        st.markdown(
            "An imported model has no results to report yet. Validate it on a cohort of your own, "
            "and that run will have a report."
        )
        return
    left, right = st.columns(2)
    with right:
        _export_card(run)
    with left:
        _report_card(run, chosen.decision_rule.event)


def _report_card(run: Run, event: int) -> None:
    def report() -> str:
        from pdrisk.report.documents import render_report

        return render_report(run)

    with card("How do I show this to others?"):
        st.markdown(
            "The report is one HTML file that opens without a network and prints well. It uses "
            "your threshold, and holds no patient's identifier or row."
        )
        explained_sample(run, event)  # the slow part, done here where progress can show
        download(
            "Download the report", report, f"report-{file_stem(run.job)}.html", type="secondary"
        )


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
        download("Export the model", run.export, f"{file_stem(run.job)}.pdrisk", type="secondary")


def import_section() -> None:
    with card(
        "Has someone sent you a model?",
        "It is kept on this computer, and can score new patients or be validated on your cohort.",
    ):
        key = f"{_UPLOADER}-{st.session_state.setdefault('imports', 0)}"
        st.file_uploader("Model file, ending in .pdrisk", key=key, on_change=_import, args=(key,))
        if refusal := st.session_state.pop("import_refusal", None):
            show_refusal(refusal)
        models = workspace().models()
        for imported, name in zip(models, imported_names(models).values(), strict=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(name, width="stretch")
                with st.popover("Delete", type="tertiary", key=f"ask-{imported.key}"):
                    st.markdown("Delete this imported model? Runs that validated it stay.")
                    if st.button("Delete for good", f"delete-{imported.key}", type="primary"):
                        imported.delete()
                        st.rerun()


def _import(key: str) -> None:
    """Before the page is drawn, so that the model is on offer at its top. The uploader is emptied."""
    file = st.session_state[key]
    st.session_state.imports += 1
    try:
        select(model=workspace().import_model(Source(file.name, file.getvalue())).key)
    except InputError as error:
        st.session_state.import_refusal = error
