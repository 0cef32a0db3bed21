"""The Python interface. The command line is a thin layer over it; docs/reference.md has examples."""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from pdrisk.cohort.assemble.build import load_cohort
from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.spec import CohortSpec
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.plan import Plan, make_plan
from pdrisk.compare.running import compare_now, connected
from pdrisk.demo import DEMOS
from pdrisk.demo.synthetic import Demo
from pdrisk.errors import InputError
from pdrisk.explain.shapley import Explainer, ShapValues
from pdrisk.jobs.work import train_now, validate_now
from pdrisk.progress import Progress, silent
from pdrisk.scoring.matching import MatchedPatients, match_cohort, match_patients
from pdrisk.scoring.overlap import with_overlap
from pdrisk.scoring.worklist import risk_table
from pdrisk.storage import model_file
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import new_run_path
from pdrisk.support.files import make_folder, write_whole
from pdrisk.support.parallel import default_jobs
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.training.presets import make_recipe
from pdrisk.training.recipe import Recipe
from pdrisk.training.risk_model import RiskModel

Place = str | Path
Data: TypeAlias = Place | pd.DataFrame
Model = RiskModel | Run | Place


def demo(
    name: str, patients: int | None = None, variables: int | None = None, seed: int = 0
) -> Demo:
    """A synthetic cohort: its `table`, `episodes`, `spec` and `true_risk`."""
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. Choose from: {', '.join(DEMOS)}.")
    return DEMOS[name].make(patients, variables, seed)


def read_cohort(
    file: Data,
    *,
    episodes: Data | None = None,
    spec: CohortSpec | Place | None = None,
    **answers: Any,
) -> Cohort:
    """`answers` are roles, such as `outcome`, and reading options, such as `sheet`."""
    spec = spec if isinstance(spec, CohortSpec | None) else CohortSpec.from_file(Path(spec))
    return load_cohort(_source(file), _answered(spec, answers), _optional(episodes))


def train(
    cohort: Cohort,
    out: Place | None = None,
    *,
    preset: str | None = None,
    recipe: Recipe | Place | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **choices: Any,
) -> Run:
    """`choices` are a recipe's fields, such as `model`. Without `out`, the dashboard gets the run."""
    base = recipe if isinstance(recipe, Recipe | None) else Recipe.from_file(Path(recipe))
    recipe = make_recipe(preset, base, **choices)
    return Run(train_now(cohort, recipe, _folder(out), jobs or default_jobs(), progress))


def open_run(folder: Place) -> Run:
    return Run(Path(folder))


def load_model(model: Model) -> RiskModel:
    """From a model file, or a run or its folder."""
    if isinstance(model, RiskModel):
        return model
    if isinstance(model, Run):
        return model.model
    return Run(Path(model)).model if Path(model).is_dir() else model_file.load_model(Path(model))


def read_patients(
    model: Model,
    file: Data | MatchedPatients,
    *,
    episodes: Data | None = None,
    convert_units: bool = False,
    **reading: Any,
) -> MatchedPatients:
    """New patients, checked against the model's variables."""
    if isinstance(file, MatchedPatients):
        return file
    schema = load_model(model).schema
    return match_patients(
        _source(file),
        schema,
        ReadOptions.checked(_given(reading)),
        _optional(episodes),
        convert_units,
    )


def predict(
    model: Model, file: Data | MatchedPatients, *, event: str | None = None, **reading: Any
) -> pd.DataFrame:
    model = load_model(model)
    return risk_table(model, read_patients(model, file, **reading), model.class_named(event))


def explain(
    model: Model,
    file: Data | MatchedPatients,
    *,
    event: str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> ShapValues:
    """SHAP values for every row. `.to_shap()` gives a `shap.Explanation`, and `.table()` a DataFrame."""
    model = load_model(model)
    patients = read_patients(model, file, **reading).patients
    return Explainer(model, model.class_named(event)).reasons(
        patients, None, jobs or default_jobs(), progress
    )


def validate(
    model: Model,
    file: Data,
    out: Place | None = None,
    *,
    episodes: Data | None = None,
    recalibrate: bool = False,
    convert_units: bool = False,
    **answers: Any,
) -> Run:
    """On another cohort. Its roles are the model's own unless `answers` give others."""
    kept = load_model(model)
    spec = _answered(kept.schema.roles, answers)
    cohort = match_cohort(_source(file), kept.schema, spec, _optional(episodes), convert_units)
    cohort = with_overlap(cohort, _run_of(model))
    return Run(validate_now(kept, cohort, recalibrate, _folder(out)))


def compare(
    cohort: Cohort,
    out: Place | None = None,
    *,
    plan: Plan | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **choices: Any,
) -> Comparison:
    """`choices` are `make_plan`'s, such as `models`. If `out` holds the same comparison, it resumes."""
    if plan and choices:
        raise InputError(f"A plan already settles {', '.join(choices)}. Give one or the other.")
    plan = plan or make_plan(cohort, **_given(choices))
    with connected(scheduler) if scheduler else nullcontext() as client:
        comparison = Comparison.at(_folder(out) or new_run_path(cohort.source), plan, cohort)
        compare_now(comparison, jobs or default_jobs(), client, progress)
    return comparison


def report(run: Run | Place, out: Place, progress: Progress = silent) -> None:
    """One self-contained HTML file, at the threshold that the run was last given."""
    from pdrisk.report.documents import render_report  # Plotly is slow to import

    html = render_report(run if isinstance(run, Run) else open_run(run), progress)
    write_whole(make_folder(Path(out).parent) / Path(out).name, html)


def _run_of(model: Model) -> Run | None:
    """The run that a model is, or lies in."""
    if isinstance(model, str | Path):
        path = Path(model)
        with suppress(InputError):
            return Run(path.parent if path.name == "model.pdrisk" else path)
    return model if isinstance(model, Run) else None


def _folder(out: Place | None) -> Path | None:
    return None if out is None else Path(out)


def _source(file: Data) -> Source:
    if isinstance(file, pd.DataFrame):
        return Source("the data frame", file.to_csv(index=False).encode())
    return Source.at(Path(file))


def _optional(file: Data | None) -> Source | None:
    return None if file is None else _source(file)


def _given(answers: dict[str, Any]) -> dict[str, Any]:
    return {name: answer for name, answer in answers.items() if answer is not None}


def _answered(spec: CohortSpec | None, answers: dict[str, Any]) -> CohortSpec:
    roles = _given(answers)
    if spec is None and "outcome" not in roles:
        raise InputError(
            "Name the outcome column (--outcome), or give a cohort spec (--cohort-spec)."
        )
    reading = {name: roles.pop(name) for name in ReadOptions.model_fields if name in roles}
    reading = dict(spec.reading if spec else {}) | reading
    return CohortSpec.checked(dict(spec or {}) | roles | {"reading": reading})
