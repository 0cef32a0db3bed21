"""The forms in which files, runs and models may be given, and how each is opened."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from pdrisk.cohort.cohort import Cohort
from pdrisk.demo import DEMOS
from pdrisk.demo.synthetic import Demo
from pdrisk.errors import InputError
from pdrisk.findings import Answers
from pdrisk.intake.build import load_cohort
from pdrisk.record.export import Export, with_answers
from pdrisk.record.spec import CohortSpec
from pdrisk.storage import model_file
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.lookup import find_names
from pdrisk.tables.read import read_body
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.training.risk_model import RiskModel

Place = str | Path
Span = float | str
Data: TypeAlias = Place | pd.DataFrame | Source
Tables: TypeAlias = Sequence[Data] | Mapping[str, Data] | Data | None  # sheets by name, or files
Model = RiskModel | Run | Place


def demo(
    name: str, patients: int | None = None, variables: int | None = None, seed: int = 0
) -> Demo:
    """A synthetic cohort: its `table`, `episodes`, `spec` and `true_risk`."""
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. Choose from: {', '.join(DEMOS)}.")
    return DEMOS[name].make(patients, variables, seed)


def cohort_of(file: Data | Export, spec: CohortSpec | Place | None, **answers: Any) -> Cohort:
    start = _spec(spec, answers)
    export, answers = _export(file, **answers)
    return load_cohort(export, with_answers(export, start, answers))


def _spec(spec: CohortSpec | Place | None, answers: Answers, outcome: str = "") -> CohortSpec:
    """To which the answers are added. `outcome` serves if they name none."""
    if spec is not None:
        return spec if isinstance(spec, CohortSpec) else CohortSpec.from_file(Path(spec))
    if not (outcome := answers.get("outcome") or answers.get("death") or outcome):
        raise InputError("Name the outcome column, or give a cohort spec.", "outcome")
    return CohortSpec.checked({"outcome": outcome})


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


def column_names(export: Export, reading: ReadOptions) -> list[str]:
    """Of every file that can be read. The sheet in `reading` is the main file's."""
    names: list[str] = []
    for source in (export.main, *export.files.values()):
        with suppress(InputError):
            own = reading if source is export.main else reading.but(sheet=None)
            names += read_body(source, own).columns
    return list(dict.fromkeys(names))


def _run(run: Run | Place) -> Run:
    return run if isinstance(run, Run) else open_run(run)


def _run_of(model: Model) -> Run | None:
    """The run that a model is, or lies in."""
    if isinstance(model, str | Path):
        path = Path(model)
        with suppress(InputError):
            return Run(path.parent if path.name == "model.pdrisk" else path)
    return model if isinstance(model, Run) else None


def _share(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise InputError(
            f"A threshold is a share from 0 to 1, and cannot be {threshold:g}.", "threshold"
        )
    return threshold


def _source(file: Data) -> Source:
    if isinstance(file, pd.DataFrame):
        return Source("the data frame", frame=file)
    return file if isinstance(file, Source) else Source.at(Path(file))


def _export(file: Data | Export, table: Tables = None, **answers: Any) -> tuple[Export, Answers]:
    """The files, and the answers with each dated table's name in the place of its file."""
    export = file if isinstance(file, Export) else Export(_source(file))
    files, paths = dict(export.files), dict[str, Path]()

    def add(given: Data, name: str | None, frame_name: str) -> str:
        if isinstance(given, str | Path):
            if known := find_names([str(given)], files) or {
                key: key for key, path in paths.items() if path == Path(given)
            }:
                return next(iter(known.values()))
            if sheet := find_names([str(given)], export.sheets).get(str(given)):
                return sheet
            if export.sheets and not Path(given).exists():
                return str(given)  # its refusal lists the sheets
        source = _source(given)
        name = name or (frame_name if isinstance(given, pd.DataFrame) else Path(source.name).stem)
        name = _free_name(name, files)
        files[name] = source
        paths.update({name: Path(given)} if isinstance(given, str | Path) else {})
        return name

    several = [table] if isinstance(table, str | Path | pd.DataFrame | Source) else table or ()
    pairs = several.items() if isinstance(several, Mapping) else [(None, one) for one in several]
    answers["table"] = [add(one, name, "Table") for name, one in pairs] or None
    for role, frame_name in (("episodes", "Episodes"), ("timeline", "Timeline"), ("next", "Event")):
        if answers.get(role) is not None:
            answers[role] = add(answers[role], None, frame_name)
    return replace(export, files=files), answers


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += " 2"
    return name


def _run_path(cohort: Cohort, out: Place | None = None) -> Path:
    """Without `out`, a new place among the dashboard's runs."""
    return Workspace.default().new_run_path(cohort.source) if out is None else Path(out)
