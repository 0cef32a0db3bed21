"""What is written for others: the model file, report, manuscript, formula and governance page."""

from collections.abc import Callable
from pathlib import Path

from pdrisk.api.inputs import Place, _run
from pdrisk.explain.formula import Formula, why_no_formula
from pdrisk.progress import Progress, silent
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.storage.outputs import check_output
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import write_whole
from pdrisk.support.plain_text import csv_bytes
from pdrisk.wording.publishing import formula_csv, ratios_csv


def export_model(run: Run | Place, out: Place) -> None:
    """A model file to share, with the run's threshold and bands."""
    check_output(Path(out), "model")
    write_whole(Path(out), _run(run).export())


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


def governance(run: Run | Place | None, out: Place) -> None:
    """A page for the hospital: what is stored, who gets in, what leaves, and what any model is."""
    check_output(Path(out), "report")
    write_whole(Path(out), governance_page(None if run is None else _run(run)))


def governance_page(run: Run | None) -> str:
    from pdrisk.report.governance import render_governance

    return render_governance(run, Workspace.default().root)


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
