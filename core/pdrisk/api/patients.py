"""A model's risks and reasons for the patients in a file."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdrisk.api.inputs import Data, Model, Span, _export, _share, _source, load_model
from pdrisk.clinic.agenda import Agenda
from pdrisk.clinic.current import Clinic, current_patients
from pdrisk.clinic.worklist import SINCE, clinic_list, risk_table
from pdrisk.errors import InputError
from pdrisk.explain.shapley import Explainer, ShapValues
from pdrisk.findings import Answers, finding
from pdrisk.intake.matching import MatchedPatients, match_patients
from pdrisk.intake.roles import check_no_roles
from pdrisk.progress import Progress, silent
from pdrisk.record.clock import Horizon
from pdrisk.record.export import Export, with_answers
from pdrisk.record.outcomes import YES_WORDS
from pdrisk.record.register import places_among, spelled_out
from pdrisk.support.parallel import default_jobs
from pdrisk.tables.lookup import find_column, value_key
from pdrisk.tables.read import read_table
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.spellings import fold
from pdrisk.training.risk_model import RiskModel
from pdrisk.wording.agenda import unit_notes
from pdrisk.wording.assessment import parts_doubt
from pdrisk.wording.clinic import RISK_OF, clinic_reasons, clinic_table, list_notes
from pdrisk.wording.findings import file_notes
from pdrisk.wording.risks import outcome_name, rule_horizon_note
from pdrisk.wording.verdict import weakness


class FileWarning(UserWarning):
    """Something about a whole file of new patients that bears on their risks."""


def read_patients(
    model: Model, file: Data | Export | MatchedPatients, **answers: Any
) -> MatchedPatients:
    """New patients, checked against the model's variables. Raises `OpenQuestions` too."""
    if isinstance(file, MatchedPatients):
        return file
    export, answers = _export(file, **answers)
    check_no_roles(answers)
    schema = load_model(model).schema
    return match_patients(export, schema, with_answers(export, schema.spec, answers))


def predict(
    model: Model,
    file: Data | MatchedPatients,
    *,
    event: Sequence[str] | str | None = None,
    horizon: Sequence[Span] | Span | None = None,
    threshold: float | None = None,
    **answers: Any,
) -> pd.DataFrame:
    """What was noticed about the whole file is a `FileWarning`, and is in `.attrs["notes"]`."""
    model, horizons = _at_horizons(load_model(model), horizon)
    rule = model.decision_rule(_class_or_ending(model, event, answers))
    threshold = None if threshold is None else _share(threshold)
    matched, notes = _noted_patients(model, file, answers)
    table = risk_table(model, matched, rule, horizons, threshold)
    table.attrs["notes"] = [*notes, *filter(None, [parts_doubt(model)])]
    return table


def explain(
    model: Model,
    file: Data | MatchedPatients,
    *,
    event: Sequence[str] | str | None = None,
    horizon: Span | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **answers: Any,
) -> ShapValues:
    """SHAP values for every row. `.to_shap()` gives a `shap.Explanation`, and `.table()` a DataFrame."""
    model = _at_horizons(load_model(model), horizon)[0]
    for_class = _class_or_ending(model, event, answers)
    matched = _noted_patients(model, file, answers)[0]
    rows = np.flatnonzero(~matched.withheld)
    return Explainer(model, for_class).reasons(
        matched.patients, rows, jobs or default_jobs(), progress
    )


def read_clinic(
    model: Model, file: Data | Export, *, horizon: Span | None = None, **answers: Any
) -> Clinic:
    """An export's current patients. Raises `OpenQuestions` too."""
    export, answers = _export(file, **answers)
    check_no_roles(answers)
    model = _at_horizons(load_model(model), horizon)[0]
    return current_patients(export, model, with_answers(export, model.schema.spec, answers))


def clinic(
    model: Model,
    file: Data | Export | Clinic,
    *,
    since: Span | None = None,
    previous: Data | None = None,
    show: Sequence[str] = (),
    threshold: float | None = None,
    reasons: bool = True,
    progress: Progress = silent,
    **answers: Any,
) -> pd.DataFrame:
    """Those still at risk on the export's date, by their risk from then. `show` adds columns.

    Changes are against the `previous` list, which this function gave, or else `since` that long ago.
    """
    read = file if isinstance(file, Clinic) else read_clinic(model, file, **answers)
    threshold = None if threshold is None else _share(threshold)
    show = [show] if isinstance(show, str) else show
    title, notes = outcome_name(read.model.schema, 1), list[str]()
    seen, day = None, None
    if previous is not None:
        notes = _check_same_risk(earlier := _source(previous), title)
        seen, day = _earlier_list(earlier, read)
    since = since or (f"{read.now[0] - day:g}d" if day and len(read.rows) else SINCE)
    listed = clinic_list(read, read.model.decision_rule(1), since, show, threshold, seen)
    table = clinic_table(listed)
    if reasons:
        table["main_reasons"] = clinic_reasons(listed, progress)
    table = table.reset_index(drop=True).assign(**{RISK_OF: title})
    if unit := read.unit:
        agenda = Agenda(unit)
        alerts = [*("; ".join(one.values()) for one in agenda.topics), ""]
        table["alerts"] = np.array(alerts)[places_among(list(table["patient"]), agenda.patients)]
        table["date"], notes = str(unit.date), notes + unit_notes(agenda)
    if seen is not None:
        table["joined"] = (places_among(list(table["patient"]), list(seen["patient"])) < 0) * 1
        gone = seen["patient"][places_among(list(seen["patient"]), list(table["patient"])) < 0]
        notes = [str(finding("left_since", patients=list(gone)))] * bool(len(gone)) + notes
    said = [
        *filter(None, [weakness(read.model)]),
        *rule_horizon_note(read.model),
        *file_notes(read.findings),
        *list_notes(read.model),
        *notes,
    ]
    table.attrs["notes"] = list(dict.fromkeys(said))
    return table


def _check_same_risk(file: Source, title: str) -> list[str]:
    """Gives a note if the list does not say."""
    column = read_table(file, ReadOptions()).columns.get(RISK_OF)
    if column is None:
        return [str(finding("earlier_list_unnamed", file=file.name, title=title))]
    if other := next((one for one in column.texts if fold(one) != fold(title)), None):
        raise InputError(
            f"{file.name} has risks of “{other}”, and this list of “{title}”, so their difference "
            "would be no change in the patient. Use the same model and horizon for both.",
            "previous",
        )
    return []


def _earlier_list(file: Source, now: Clinic) -> tuple[pd.DataFrame, float | None]:
    """And its day, if it gives one. A spreadsheet may have saved it again."""
    table = read_table(file, ReadOptions(kinds={"patient": "text", "risk": "number"}))
    patient, risk, flagged = (find_column(table, one) for one in ("patient", "risk", "flagged"))
    risks = risk.settled().values / (100 if risk.unit == "%" else 1)
    if (risks > 1).any():
        raise InputError(
            f"The risks in {file.name} are not shares. Give the list as it was written.", "previous"
        )
    seen = pd.DataFrame(
        {
            "patient": [one.removeprefix("'") for one in spelled_out(patient)],
            "risk": risks,
            "flagged": [value_key(one) in YES_WORDS for one in spelled_out(flagged)],
        }
    )
    if len(seen) and (places_among(list(seen["patient"]), list(now.record.label)) < 0).all():
        raise InputError(
            f"No patient of {file.name} is in this export. Give its own unit's list.", "previous"
        )
    dates = table.columns.get("date")
    if dates is None or dates.kind != "date" or dates.question or now.record.today is None:
        return seen, None
    if (day := float(np.nanmax(dates.values))) > now.record.today:
        raise InputError(
            f"{file.name} is later than this export. Give an earlier list.", "previous"
        )
    return seen, day if day < now.record.today else None


def _class_or_ending(model: RiskModel, event: Any, answers: Answers) -> int:
    """`event` names a class or, for a model with follow-up, joins the answers as a new ending."""
    if model.schema.horizon is not None and event not in model.schema.classes:
        answers["event"], event = event, None
    return model.class_named(event)


def _at_horizons(
    model: RiskModel, spans: Sequence[Span] | Span | None
) -> tuple[RiskModel, list[Horizon] | None]:
    """The model at the first of them."""
    if not spans:
        return model, None
    horizons = model.horizons([spans] if isinstance(spans, str | float | int) else spans)
    return model.at(horizons[0].length), horizons


def _noted_patients(
    model: RiskModel, file: Data | MatchedPatients, answers: Answers
) -> tuple[MatchedPatients, list[str]]:
    matched = read_patients(model, file, **answers)
    notes = file_notes(matched.findings)
    if not isinstance(file, MatchedPatients):  # whoever read it has seen them
        for note in notes:
            warnings.warn(note, FileWarning, stacklevel=3)
    return matched, notes
