"""The model that Apply works with: the selected run's, or an imported one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st

from pdrisk.api.stored import ImportedModel, imported_models
from pdrisk.errors import InputError
from pdrisk.evaluate.thresholds import DecisionRule
from pdrisk.storage.run import Run, View
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.risk_model import RiskModel
from pdrisk.ui.caches import held, once
from pdrisk.ui.messages import show_cautions
from pdrisk.ui.runs import chosen_view, finished_run, selected_run
from pdrisk.ui.selection import horizon_selector, selection, selector
from pdrisk.ui.widgets import class_choice, told_apart
from pdrisk.wording.risks import file_stem, outcome_name, run_name
from pdrisk.wording.together import model_title


@dataclass(frozen=True)
class ChosenModel:
    model: RiskModel
    title: str  # plain text
    stem: str  # for the names of downloads
    key: tuple[Path, int]  # its folder and its horizon, which is what caches know it by
    decision_rule: DecisionRule
    run: Run | None = None

    @property
    def whole(self) -> Run | RiskModel:
        """At its main horizon, for work that covers them all."""
        horizons = self.model.schema.horizons
        return (
            self.run.at(0) if self.run else self.model.at(horizons[0].length if horizons else None)
        )


def imported_names(models: Mapping[str, ImportedModel]) -> dict[str, str]:
    """By key. Most are called model.pdrisk, so each says what it is and when it came."""
    names = {key: one.label for key, one in models.items()}
    for key, one in models.items():
        with suppress(InputError):
            names[key] = f"{once(('about', one.path), partial(_about, one))} · {names[key]}"
    return told_apart(names, lambda key: key[:4])


def _about(imported: ImportedModel) -> str:
    model = imported.model()
    title = model_title(model) if model.together else model.recipe.family.title
    return f"{outcome_name(model.schema, -1)} · {title}"


def chosen_model() -> ChosenModel | None:
    imported = imported_models()
    names = imported_names(imported)
    if (entry := selected_run()) and entry.job and entry.status == "finished":
        names = {"": "The run selected in the sidebar"} | names
    if not names:
        return None
    key = selection().model if selection().model in names else next(iter(names))
    if imported:
        selector("model", "Model", names, key, width=720)
    return _imported(imported[key]) if key else _of_selected_run()


def model_in_use() -> ChosenModel:
    """If there is none yet, the page ends here."""
    chosen = chosen_model() or _of_selected_run()
    show_cautions(chosen.model)
    return chosen


def _of_selected_run() -> ChosenModel:
    run = finished_run()
    return model_of_run(run, chosen_view(run))


def model_of_run(run: Run, view: View) -> ChosenModel:
    rule = run.decision_rule(view)
    return ChosenModel(run.model, run_name(run.job), file_stem(run.job), run.key, rule, run)


def _imported(imported: ImportedModel) -> ChosenModel:
    model = held(("model", imported.path), imported.model)
    horizons = model.schema.horizons if model.end else ()
    place = horizon_selector(horizons, model.schema.clock)
    model = model.at(horizons[place].length) if horizons else model
    st.caption(in_markdown(f"{model_title(model)} · trained on {model.schema.rows:,} rows"))
    event = class_choice(model.schema.classes, f"class-{imported.key}")
    title = f"{model_title(model)} · {imported.name}"
    return ChosenModel(
        model, title, Path(imported.name).stem, (imported.path, place), model.decision_rule(event)
    )
