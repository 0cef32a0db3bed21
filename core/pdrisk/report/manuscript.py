"""A manuscript in Word, and its figures for print. It holds no patient's identifier or row."""

import io
import zipfile

from pdrisk.charts.print import image
from pdrisk.explain.ratios import Ratios
from pdrisk.report.blocks import AuthorNote, Heading, Paragraph, PrintFigure
from pdrisk.report.sections import WriteUp
from pdrisk.report.word import WordFile
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.wording.evaluation import run_cautions, study_title
from pdrisk.wording.methods import REFERENCES
from pdrisk.wording.risks import outcome_name


def figures_zip(evaluation: RunEvaluation, ratios: Ratios) -> bytes:
    each = [one for one in WriteUp(evaluation, ratios).blocks() if isinstance(one, PrintFigure)]
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, figure in enumerate(each, 1):
            for form in ("svg", "png"):
                name = f"figure-{number}-{figure.name}.{form}"
                archive.writestr(name, image(figure.chart, form, figure.width))
    return file.getvalue()


def manuscript(evaluation: RunEvaluation, ratios: Ratios) -> bytes:
    run, writer = evaluation.run, WordFile()
    outcome = outcome_name(run.cohort, evaluation.event)
    preface = run_cautions(run)
    preface.append(
        f"{NOT_A_DEVICE} This draft was written from the analysis itself. Highlighted passages are "
        "for the author to complete."
    )
    writer.add(Heading(f"{study_title(run)} of a model for the risk of “{outcome}”", level=0))
    writer.add(Paragraph(" ".join(preface)))
    writer.add(AuthorNote("Authors, abstract, background and objectives."))
    for block in WriteUp(evaluation, ratios).blocks():
        writer.add(block)
    writer.add(Heading("References", level=1))
    for key, number in writer.cited.items():
        writer.add(Paragraph(f"{number}. {REFERENCES[key]}"))
    return writer.to_bytes()
