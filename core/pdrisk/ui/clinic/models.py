"""Which models give a unit's list its risks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st

from pdrisk import api
from pdrisk.api.runs import RunEntry, listed_runs
from pdrisk.api.stored import Upload, imported_models
from pdrisk.errors import InputError
from pdrisk.record.clock import SAME_HORIZON
from pdrisk.support.plain_text import in_markdown
from pdrisk.training.risk_model import RiskModel
from pdrisk.ui.apply.chosen import ChosenModel, imported_names, model_of_run
from pdrisk.ui.apply.new_file import NewFile
from pdrisk.ui.caches import held
from pdrisk.ui.clinic.open_unit import ListModel
from pdrisk.ui.messages import errors_shown
from pdrisk.ui.selection import horizon_selector, selection
from pdrisk.ui.widgets import some_of

_CHOICE, _MOST_MODELS = "models", 4


def _runs() -> dict[str, RunEntry]:
    """Those that can give a risk from today, the newest first."""
    return {
        one.folder.name: one
        for one in listed_runs()
        if one.job and one.job.horizon and one.status == "finished" and not one.is_comparison
    }


def _usual(upload: Upload, runs: dict[str, RunEntry]) -> list[str]:
    """For each of its outcomes, the run in the sidebar or else the newest."""
    by_outcome: dict[str, str] = {}
    for name in sorted(runs, key=lambda name: name != selection().run):
        job = runs[name].job
        if job and (job.owner == upload.key or (not job.owner and job.upload in upload.digests)):
            by_outcome.setdefault(job.outcome, name)
    return [*filter(None, [selection().model]), *by_outcome.values()]


def chosen_models(upload: Upload | None) -> list[ChosenModel]:
    """Draws the choice, which holds in every tab. The first leads the list."""
    runs, imported = _runs(), imported_models()
    names = {name: one.label for name, one in runs.items()} | imported_names(imported)
    if not (upload and names):
        return []
    stored = api.meetings(upload).choice(_CHOICE)
    keys = [one for one in (_usual(upload, runs) if stored is None else stored) if one in names]
    keys = keys[:_MOST_MODELS]
    with st.popover(f"Models ({len(keys)})", icon=":material/model_training:", type="tertiary"):
        _choice(upload, names, keys, automatic=stored is None)
    models: list[ChosenModel] = []
    for key in keys:
        with errors_shown():
            if key in runs:
                path = runs[key].folder.path
                run = held(("run", path), partial(api.open_run, path))
                run = run.at(min(_horizon(run.model, models), len(run.horizons) - 1))
                models.append(model_of_run(run, run.view()))
            else:
                model = held(("model", imported[key].path), imported[key].model)
                place, horizons = _horizon(model, models), model.schema.horizons
                model = model.at(horizons[place].length) if horizons else model
                title, stem = names[key], Path(imported[key].name).stem
                models.append(
                    ChosenModel(
                        model, title, stem, (imported[key].path, place), model.decision_rule(1)
                    )
                )
    return models


def _choice(upload: Upload, names: dict[str, str], keys: list[str], automatic: bool) -> None:
    field = f"clinic-models-{upload.key}-{keys}"
    some_of(
        "Each adds its risk to the list",
        names,
        keys,
        names.__getitem__,
        key=field,
        on_change=lambda: api.choose(upload, _CHOICE, st.session_state[field]),
        max_selections=_MOST_MODELS,
        placeholder="None: alerts alone",
        width=720,
    )
    if automatic:
        st.caption("For each outcome, this is the run in the sidebar, or else the unit's newest.")
        if keys:
            st.button("Keep to these", on_click=api.choose, args=(upload, _CHOICE, keys))
    else:
        st.caption("These stay, whatever else is trained.")
        st.button("Follow the newest runs", on_click=api.choose, args=(upload, _CHOICE, None))


def _horizon(model: RiskModel, before: list[ChosenModel]) -> int:
    """The first model's is chosen in the sidebar. Another follows it, if it has that one."""
    schema = model.schema
    if not before:
        return horizon_selector(schema.horizons if model.end else (), schema.clock)
    first = before[0].model.schema
    days = np.array([one.length * schema.clock.days for one in schema.horizons] or [0])
    same = np.isclose(days, (first.horizon or 0) * first.clock.days, rtol=SAME_HORIZON)
    return int(same.argmax()) if model.end else 0


def read_for(
    models: list[ChosenModel], file_for: Callable[[ChosenModel], NewFile]
) -> list[ListModel]:
    """One that has a question, or cannot read the export, waits. The list does not."""
    found = []
    for chosen in models:
        given = file_for(chosen)
        try:
            read = partial(api.read_clinic, chosen.model)
            if clinic := given.read(read, also=chosen.key, listed=False):
                found.append(ListModel(chosen, given, clinic))
            else:
                st.caption(f"Until then, the list has no risks from {in_markdown(chosen.title)}.")
        except InputError as error:
            st.warning(in_markdown(f"No risks from {chosen.title}. {error.message}"))
            given.show_answers()
    return found
