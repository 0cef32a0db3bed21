"""What a user can do. The command line and the dashboard call this; docs/reference.md has examples."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pdrisk.clinic.current import Clinic, current_patients
from pdrisk.clinic.worklist import SINCE, clinic_list, risk_table
from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.plan import Plan, make_plan
from pdrisk.compare.running import compare_now, connected
from pdrisk.demo import DEMOS
from pdrisk.demo.synthetic import Demo
from pdrisk.errors import InputError
from pdrisk.evaluate.monitoring import Monitoring, monitor
from pdrisk.evaluate.performance import headline_metrics
from pdrisk.explain.formula import Formula, why_no_formula
from pdrisk.explain.shapley import Explainer, ShapValues
from pdrisk.findings import Answers
from pdrisk.intake.build import load_cohort
from pdrisk.intake.matching import MatchedPatients, match_cohort, match_patients
from pdrisk.intake.overlap import SeenRows
from pdrisk.intake.roles import check_no_roles
from pdrisk.jobs.work import train_now, validate_now
from pdrisk.progress import Progress, silent
from pdrisk.record.clock import Horizon
from pdrisk.record.export import Export, with_answers
from pdrisk.record.spec import CohortSpec
from pdrisk.storage import model_file
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.outputs import check_output
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import write_whole
from pdrisk.support.parallel import default_jobs
from pdrisk.support.plain_text import csv_bytes
from pdrisk.support.time_units import as_date
from pdrisk.tables.lookup import find_names
from pdrisk.tables.source import Source
from pdrisk.training.presets import make_recipe
from pdrisk.training.recipe import Recipe
from pdrisk.training.risk_model import RiskModel
from pdrisk.training.validation import predict_rows
from pdrisk.wording.clinic import clinic_reasons, clinic_table
from pdrisk.wording.findings import file_notes
from pdrisk.wording.publishing import formula_csv, ratios_csv
from pdrisk.wording.risks import rule_horizon_note

Place = str | Path

Span = float | str
Data: TypeAlias = Place | pd.DataFrame | Source
Tables: TypeAlias = Sequence[Data] | Mapping[str, Data] | Data | None  # sheets by name, or files
Model = RiskModel | Run | Place


class FileWarning(UserWarning):
    """Something about a whole file of new patients that bears on their risks."""


def demo(
    name: str, patients: int | None = None, variables: int | None = None, seed: int = 0
) -> Demo:
    """A synthetic cohort: its `table`, `episodes`, `spec` and `true_risk`."""
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. Choose from: {', '.join(DEMOS)}.")
    return DEMOS[name].make(patients, variables, seed)


def read_cohort(
    file: Data | Export, *, spec: CohortSpec | Place | None = None, **answers: Any
) -> Cohort:
    """`answers` are roles, such as `outcome`, reading options, such as `sheet`, and dated tables.

    Raises `OpenQuestions` if the cohort depends on an answer that was not given.
    """
    if spec is None:
        if answers.get("outcome") is None:
            raise InputError("Name the outcome column, or give a cohort spec.", "outcome")
        spec = CohortSpec.checked({"outcome": answers["outcome"]})
    spec = spec if isinstance(spec, CohortSpec) else CohortSpec.from_file(Path(spec))
    export, answers = _export(file, **answers)
    return load_cohort(export, with_answers(export, spec, answers))


def train(
    cohort: Cohort,
    out: Place | None = None,
    *,
    preset: str | None = None,
    recipe: Recipe | Place | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    workspace: Workspace | None = None,
    **choices: Any,
) -> Run:
    """`choices` are a recipe's fields, such as `model`. Without `out`, the dashboard gets the run."""
    base = recipe if isinstance(recipe, Recipe | None) else Recipe.from_file(Path(recipe))
    recipe = make_recipe(preset, base, **choices)
    return Run(
        train_now(cohort, recipe, _folder(out, cohort, workspace), jobs or default_jobs(), progress)
    )


def open_run(folder: Place) -> Run:
    return Run(Path(folder))


def load_model(model: Model) -> RiskModel:
    """From a model file, or from a run with the threshold and bands that were set for it."""
    if isinstance(model, RiskModel):
        return model
    if run := _run_of(model):
        return run.model_in_use()
    assert not isinstance(model, Run)
    return Run(Path(model)).model if Path(model).is_dir() else model_file.load_model(Path(model))


def export_model(run: Run | Place, out: Place) -> None:
    """A model file to share, with the run's threshold and bands."""
    check_output(Path(out), "model")
    write_whole(Path(out), _run(run).export())


def read_patients(
    model: Model, file: Data | Export | MatchedPatients, **answers: Any
) -> MatchedPatients:
    """New patients, checked against the model's variables. Raises `OpenQuestions` too."""
    if isinstance(file, MatchedPatients):
        return file
    export, answers = _export(file, **answers)
    check_no_roles(answers)  # refuses a role, which is the model's to say
    schema = load_model(model).schema
    return match_patients(export, schema, with_answers(export, schema.spec, answers))


def predict(
    model: Model,
    file: Data | MatchedPatients,
    *,
    event: str | None = None,
    horizon: Sequence[Span] | Span | None = None,
    threshold: float | None = None,
    **answers: Any,
) -> pd.DataFrame:
    """What was noticed about the whole file is a `FileWarning`, and is in `.attrs["notes"]`."""
    model, horizons = _at_horizons(load_model(model), horizon)
    rule = model.decision_rule(model.class_named(event))
    threshold = None if threshold is None else _share(threshold)
    matched, notes = _noted_patients(model, file, answers)
    table = risk_table(model, matched, rule, horizons, threshold)
    table.attrs["notes"] = notes
    return table


def explain(
    model: Model,
    file: Data | MatchedPatients,
    *,
    event: str | None = None,
    horizon: Span | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **answers: Any,
) -> ShapValues:
    """SHAP values for every row. `.to_shap()` gives a `shap.Explanation`, and `.table()` a DataFrame."""
    model = _at_horizons(load_model(model), horizon)[0]
    matched = _noted_patients(model, file, answers)[0]
    rows = np.flatnonzero(~matched.withheld)
    return Explainer(model, model.class_named(event)).reasons(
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
    since: Span = SINCE,
    show: Sequence[str] = (),
    threshold: float | None = None,
    reasons: bool = True,
    progress: Progress = silent,
    **answers: Any,
) -> pd.DataFrame:
    """Those still at risk on the export's date, by their risk from then. `show` adds columns."""
    read = file if isinstance(file, Clinic) else read_clinic(model, file, **answers)
    threshold = None if threshold is None else _share(threshold)
    show = [show] if isinstance(show, str) else show
    listed = clinic_list(read, read.model.decision_rule(1), since, show, threshold)
    table = clinic_table(listed)
    if reasons:
        table["main_reasons"] = clinic_reasons(listed, progress)
    table = table.reset_index(drop=True)
    table.attrs["notes"] = [*rule_horizon_note(read.model), *file_notes(read.findings)]
    return table


def read_validation_cohort(
    model: Model,
    file: Data | Export,
    *,
    workspace: Workspace | None = None,
    **answers: Any,
) -> Cohort:
    """Another cohort in the model's terms, without the patients whom the model learned from.

    Its roles are the model's own unless `answers` give others.
    """
    schema, teachers = load_model(model).schema, _teachers(model, workspace)
    parts = [
        SeenRows.of(cohort.patients, schema) for run in teachers if (cohort := run.learned_from())
    ]
    seen = SeenRows.joined(parts) if parts else None
    export, answers = _export(file, **answers)
    return match_cohort(export, schema, with_answers(export, schema.spec, answers), seen)


def validate(
    model: Model,
    file: Data | Cohort,
    out: Place | None = None,
    *,
    recalibrate: bool = False,
    workspace: Workspace | None = None,
    **answers: Any,
) -> Run:
    """On another cohort: a file, or what `read_validation_cohort` made of one."""
    cohort = (
        file
        if isinstance(file, Cohort)
        else read_validation_cohort(model, file, workspace=workspace, **answers)
    )
    teachers = _teachers(model, workspace)
    return Run(
        validate_now(
            load_model(model), cohort, recalibrate, _folder(out, cohort, workspace), teachers
        )
    )


def check_model(model: Model, file: Data | Export, **answers: Any) -> tuple[Cohort, Monitoring]:
    """Is it still right, on the predictions made since its data end? Nothing is stored."""
    loaded = load_model(model)
    if answers.get("after") is None:
        if loaded.schema.until is None:
            raise InputError("This model does not know when its data end. Give that date.", "after")
        answers["after"] = as_date(loaded.schema.until)
    cohort = read_validation_cohort(model, file, **answers)
    risks = predict_rows(cohort, [loaded], [np.arange(len(cohort))]).of(1)
    return cohort, monitor(cohort, risks, headline_metrics(risks), loaded.schema.events)


def cohort_to_retrain(model: Model, file: Data | Export, **answers: Any) -> Cohort:
    """A later export with the model's own question and variables, and all of its patients."""
    schema, (export, answers) = load_model(model).schema, _export(file, **answers)
    return match_cohort(export, schema, with_answers(export, schema.spec, answers))


def compare(
    cohort: Cohort,
    out: Place | None = None,
    *,
    plan: Plan | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    workspace: Workspace | None = None,
    **choices: Any,
) -> Comparison:
    """`choices` are `make_plan`'s, such as `models`. If `out` holds the same comparison, it resumes."""
    if plan and choices:
        raise InputError(f"A plan already settles {', '.join(choices)}. Give one or the other.")
    plan = plan or make_plan(cohort, **_given(choices))
    with connected(scheduler) if scheduler else nullcontext() as client:
        comparison = Comparison.at(_folder(out, cohort, workspace), plan, cohort)
        compare_now(comparison, jobs or default_jobs(), client, progress)
    return comparison


def report(run: Run | Place, out: Place, progress: Progress = silent) -> None:
    """One HTML file or, if `out` ends in .docx, a manuscript. Both use the run's own threshold."""
    run, for_word = _run(run), Path(out).suffix.lower() == ".docx"
    check_output(Path(out), "manuscript" if for_word else "report")
    if for_word:  # each has libraries that are slow to import
        from pdrisk.report.manuscript import manuscript

        evaluation = RunEvaluation(run, run.view().event)
        write_whole(Path(out), manuscript(evaluation, evaluation.ratios(progress)))
    else:
        from pdrisk.report.documents import render_report

        write_whole(Path(out), render_report(run, progress))


def formula(run: Run | Place, out: Place, progress: Progress = silent) -> list[Path]:
    """Writes ratios.csv into a folder and, if the model has them, formula.csv and calculator.html."""
    from pdrisk.report.calculator import render_calculator

    run = _run(run)
    evaluation = RunEvaluation(run, run.view().event)
    files: dict[str, Callable[[], bytes | str]] = {}
    if not why_no_formula(run.model):
        files["formula.csv"] = lambda: csv_bytes(formula_csv(Formula.of(run.model)))
        files["calculator.html"] = lambda: render_calculator(evaluation)
    files["ratios.csv"] = lambda: csv_bytes(ratios_csv(evaluation.ratios(progress)))
    for name in files:
        check_output(Path(out) / name, "table" if name.endswith(".csv") else "report")
    contents = {Path(out) / name: make() for name, make in files.items()}
    for path, content in contents.items():
        write_whole(path, content)
    return list(contents)


def _run(run: Run | Place) -> Run:
    return run if isinstance(run, Run) else open_run(run)


def _run_of(model: Model) -> Run | None:
    """The run that a model is, or lies in."""
    if isinstance(model, str | Path):
        path = Path(model)
        with suppress(InputError):
            return Run(path.parent if path.name == "model.pdrisk" else path)
    return model if isinstance(model, Run) else None


def _teachers(model: Model, workspace: Workspace | None) -> list[Run]:
    """The runs that hold patients whom this model learned from. A model file itself holds none."""
    kept, own = load_model(model), _run_of(model)
    named = [] if own is None else [own.folder.path, *map(Path, own.job.learned_from)]
    stored = [folder.path for folder in (workspace or Workspace.default()).runs()]
    found = []
    for path in dict.fromkeys(path.resolve() for path in [*named, *stored]):
        with suppress(InputError):
            run = Run(path)
            if (
                run.job.recipe == kept.recipe
                and run.job.validation != "external"
                and _learned_alike(run.model, kept)
            ):
                recalibrated_otherwise = run.job.kind == "external" and not np.array_equal(
                    run.model.calibrator.slope, kept.calibrator.slope
                )
                found += [run] * (not recalibrated_otherwise or path in named)
    return found


def _learned_alike(first: RiskModel, second: RiskModel) -> bool:
    """From the same rows, whatever was done to either model since."""
    ours, theirs = (
        [(one.mean, one.shares) for one in model.schema.summaries if one.missing < 0.9]
        for model in (first, second)
    )
    return first.schema.rows == second.schema.rows and ours == theirs


def _at_horizons(
    model: RiskModel, spans: Sequence[Span] | Span | None
) -> tuple[RiskModel, list[Horizon] | None]:
    """The model at the first of them."""
    if not spans:
        return model, None
    horizons = model.horizons([spans] if isinstance(spans, str | float | int) else spans)
    return model.at(horizons[0].length), horizons


def _share(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise InputError(
            f"A threshold is a share from 0 to 1, and cannot be {threshold:g}.", "threshold"
        )
    return threshold


def _noted_patients(
    model: RiskModel, file: Data | MatchedPatients, answers: Answers
) -> tuple[MatchedPatients, list[str]]:
    matched = read_patients(model, file, **answers)
    notes = file_notes(matched.findings)
    if not isinstance(file, MatchedPatients):  # whoever read it has seen them
        for note in notes:
            warnings.warn(note, FileWarning, stacklevel=3)
    return matched, notes


def _folder(out: Place | None, cohort: Cohort, workspace: Workspace | None) -> Path:
    return (
        (workspace or Workspace.default()).new_run_path(cohort.source) if out is None else Path(out)
    )


def _source(file: Data) -> Source:
    if isinstance(file, pd.DataFrame):
        return Source("the data frame", frame=file)
    return file if isinstance(file, Source) else Source.at(Path(file))


def _export(
    file: Data | Export, table: Tables = None, episodes: Data | None = None, **answers: Any
) -> tuple[Export, Answers]:
    """The files, and the answers with each dated table's name in the place of its file."""
    export = file if isinstance(file, Export) else Export(_source(file))
    files = dict(export.files)

    def named(given: Data, name: str | None, unnamed: str) -> str:
        if isinstance(given, str | Path):
            if found := find_names(
                [str(given)], [*export.files] if str(given) in export.files else export.sheets
            ):
                return found[str(given)]
            if export.sheets and not Path(given).exists():
                return str(given)  # its refusal lists the sheets
        name = name or (
            unnamed if isinstance(given, pd.DataFrame) else Path(_source(given).name).stem
        )
        while name in files:
            name += " 2"
        files[name] = _source(given)
        return name

    several = [table] if isinstance(table, str | Path | pd.DataFrame | Source) else table or ()
    pairs = several.items() if isinstance(several, Mapping) else [(None, one) for one in several]
    answers["table"] = [named(one, name, "Table") for name, one in pairs] or None
    answers["episodes"] = None if episodes is None else named(episodes, None, "Episodes")
    return replace(export, files=files), answers


def _given(answers: dict[str, Any]) -> dict[str, Any]:
    return {name: answer for name, answer in answers.items() if answer is not None}
