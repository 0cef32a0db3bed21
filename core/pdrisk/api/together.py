"""Small units that learn together, passing only model files between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from pdrisk.api.inputs import Data, Model, Place, cohort_of, load_model
from pdrisk.api.validation import _seen_rows, cohort_to_retrain
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.schema import Schema
from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions, finding
from pdrisk.intake.outcome import check_enough
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, merged
from pdrisk.storage.model_file import check_exportable, model_bytes
from pdrisk.storage.outputs import check_output
from pdrisk.storage.run import Run
from pdrisk.support.files import write_whole
from pdrisk.training.borrowing import Loan
from pdrisk.training.lenders import check_lenders, learned_from, why_not_borrowed
from pdrisk.training.pooling import pooled
from pdrisk.training.recipe import Recipe
from pdrisk.training.risk_model import RiskModel

Models: TypeAlias = Sequence[Model] | Mapping[str, Model] | Model | None


def read_cohort(
    file: Data | Export,
    *,
    spec: CohortSpec | Place | None = None,
    like: Model | None = None,
    **answers: Any,
) -> Cohort:
    """`answers` are roles, such as `outcome`, reading options, such as `sheet`, and dated tables.

    The model that it is `like` stands in place of the roles. Raises `OpenQuestions` if the cohort
    depends on an answer that was not given.
    """
    if like is None:
        return cohort_of(file, spec, **answers)
    if spec is not None:
        raise InputError("A model and a cohort spec each settle the question. Give one.", "like")
    return cohort_like(like, file, **answers)


def cohort_like(model: Model, file: Data | Export, asks: bool = False, **answers: Any) -> Cohort:
    """Another unit's export, with that model's question and those of its variables that it has.

    With `asks`, a variable that nothing in the file resembles is asked about too.
    """
    model = load_model(model)
    schema = model.schema
    predictors = {name for one in schema.used for name in one.source}
    try:
        cohort = cohort_to_retrain(model, file, **answers)
    except OpenQuestions as error:
        first = [one.choices[0] for one in error.questions]
        lacking = [name for one in first for name in one.get("absent", ()) if name in predictors]
        if asks or not set(lacking) - set(answers.get("absent") or ()):
            raise
        cohort = cohort_like(model, file, **merged([answers, {"absent": lacking}]))
        others = [one for asked in error.questions for one in asked.choices if "columns" in one]
        spare = {name for one in others for name in one["columns"].values()}
        notes = [finding("spare_columns", names=sorted(spare))] if spare else []
        return replace(cohort, findings=cohort.findings.but(notes=[*cohort.findings.notes, *notes]))
    blank = [one.name for one, values in cohort.patients.columns() if np.isnan(values).all()]
    lacking = [name for name in blank if name not in schema.unused]
    if len(lacking) == len(schema.used):
        raise InputError(f"{cohort.name} has none of the model's variables. Check the file.")
    check_enough(cohort)
    notes = [one for one in cohort.findings.notes if one.facts.get("column") not in lacking]
    notes += [finding("lacks_variables", names=lacking)] if lacking else []
    return replace(
        cohort,
        patients=cohort.patients.without({*blank, *schema.unused}),
        findings=cohort.findings.but(notes=notes),
    )


def method_of(model: RiskModel) -> Recipe:
    """Another unit may have no centres to hold out, or too few patients to set any aside."""
    return model.recipe.but(validation="auto")


def pool(models: Models, out: Place | None = None) -> RiskModel:
    """Their mean, for a unit with no history. With `out`, a page of forest plots goes beside it."""
    given, loaded = _named(models), loaded_models(models)
    for one in loaded.values():
        check_exportable(one, "a pooled model would hold them too")
    model = pooled(loaded)
    if out is not None:
        inputs = [Path(one) for one in given.values() if isinstance(one, str | Path)]
        check_output(Path(out), "model", inputs)
        check_output(page := page_beside(Path(out)), "report")
        content = study_page(loaded, model)
        write_whole(Path(out), model_bytes(model))
        write_whole(page, content)
    return model


def page_beside(model: Path) -> Path:
    return model.with_name(f"{model.stem}-units.html")


def study_page(models: Mapping[str, RiskModel], mean: RiskModel) -> str:
    from pdrisk.report.units import render_units

    return render_units(models, mean)


def lenders_for(cohort: Cohort, models: Models) -> dict[str, RiskModel]:
    """Refuses any that cannot be mixed with a model of this cohort, or could not be tested on it."""
    if not (given := _named(models)):
        return {}
    schema, loaded = Schema.of(cohort), loaded_models(given)
    check_lenders(loaded, schema)
    for name, one in given.items():
        if _has_seen(one, loaded[name], cohort, schema):
            raise InputError(
                f"{name} learned from some of these patients, or holds a model that did, so it "
                "would look better here than it is. Give a model of another unit's patients alone."
            )
    return loaded


def lead_to_test(cohort: Cohort, model: Model | None) -> RiskModel | None:
    """Unless these patients would be no test of it, as at the lead's own unit."""
    if model is None:
        return None
    loaded, schema = load_model(model), Schema.of(cohort)
    no_test = why_not_borrowed(loaded, schema) or _has_seen(model, loaded, cohort, schema)
    return None if no_test else loaded


def _has_seen(model: Model, loaded: RiskModel, cohort: Cohort, schema: Schema) -> bool:
    """A model that was trained on this computer is known by its rows, and any other by its marks."""
    loan = Loan(loaded, schema, cohort.patients.variables, loaded.objective)
    theirs = loan.theirs(cohort.patients)
    return learned_from(loaded, cohort, schema) or any(
        seen.among(theirs, loaded.schema).any() for seen in _seen_rows(model, loaded)
    )


def loaded_models(models: Models) -> dict[str, RiskModel]:
    """Each under the name that the user knows it by."""
    return {name: load_model(one) for name, one in _named(models).items()}


def _named(models: Models) -> dict[str, Model]:
    if models is None or isinstance(models, Mapping):
        return dict(models or {})
    named: dict[str, Model] = {}
    for model in [models] if isinstance(models, Model) else models:
        name = "A model"
        if not isinstance(model, RiskModel):
            path = model.folder.path if isinstance(model, Run) else Path(model)
            name = path.resolve().parent.name if path.name == "model.pdrisk" else path.stem
        named[f"{name} ({len(named) + 1})" if name in named else name] = model
    return named
