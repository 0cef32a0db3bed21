"""The model that Apply works with: the selected run's, or an imported one."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import ImportedModel
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.risk_model import RiskModel
from pdrisk.ui.runs import chosen_view, finished_run, selected_run
from pdrisk.ui.widgets import class_choice

MODEL = "apply-model"  # the key of the choice: an imported model's own, or empty for the run


@dataclass(frozen=True)
class ChosenModel:
    model: RiskModel
    title: str  # plain text
    path: Path  # of its folder, which is what caches know it by
    decision_rule: DecisionRule
    run: Run | None = None


def chosen_model() -> ChosenModel | None:
    imported = {one.key: one for one in ImportedModel.stored()}
    names = {key: f"Imported: {one.name}" for key, one in imported.items()}
    if (entry := selected_run()) and entry.job and entry.status == "finished":
        names = {"": "The run selected in the sidebar"} | names
    if not names:
        return None
    key = (
        st.selectbox("Model", names, format_func=names.__getitem__, key=MODEL, width=420)
        if imported
        else ""
    )
    return _imported(imported[key]) if key else _of_run(finished_run())


def _of_run(run: Run) -> ChosenModel:
    return ChosenModel(
        run.model, run.job.label, run.folder.path, run.decision_rule(chosen_view(run)), run
    )


def _imported(imported: ImportedModel) -> ChosenModel:
    model = _opened(imported.path)
    st.caption(in_markdown(f"{model.recipe.title} · trained on {model.schema.rows:,} rows"))
    event = class_choice(model.schema.classes, f"class-{imported.key}")
    low, high = model.cut_offs.bands[event].tolist()
    decision_rule = DecisionRule(event, model.threshold(event), (low, high))
    return ChosenModel(
        model, f"{model.recipe.title} · {imported.name}", imported.path, decision_rule
    )


@st.cache_resource(max_entries=3, show_spinner=False)
def _opened(path: Path) -> RiskModel:
    return ImportedModel(path).model()
