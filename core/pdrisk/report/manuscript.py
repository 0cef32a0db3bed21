"""A manuscript in Word, and its figures for print. It holds no patient's identifier or row."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from docx import Document
from docx.document import Document as WordFile
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.shared import Cm, Pt, RGBColor

from pdrisk.charts.cohort import flow_chart
from pdrisk.charts.print import image
from pdrisk.charts.publishing import nomogram_figure, ratios_figure
from pdrisk.cohort.describe import DIFFERENCE, TABLE_ONE_KEY
from pdrisk.explain.formula import Formula, why_no_formula
from pdrisk.explain.ratios import Ratios
from pdrisk.report import panels, small_cells, tables
from pdrisk.storage.evaluation import RunEvaluation
from pdrisk.support.phrases import NOT_A_DEVICE, percent
from pdrisk.wording import evaluation as words
from pdrisk.wording import publishing, results
from pdrisk.wording.findings import step_text
from pdrisk.wording.methods import (
    CITATION,
    REFERENCES,
    model_methods,
    outcome_methods,
    participant_methods,
    ratio_methods,
    software,
)
from pdrisk.wording.risks import outcome_name
from pdrisk.wording.sample_size import sample_size_methods
from pdrisk.wording.verdict import against_score, cautions, statements

PRODUCT = "PD Risk Studio"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_AUTHOR = "For the author"
_PAGE = 16.6  # centimetres of text
_CHECKLIST = (
    ("1, 2", "Title and abstract", _AUTHOR),
    ("3, 4", "Background and objectives", _AUTHOR),
    ("5, 6", "Data, dates, setting and participants", "Participants; the rest is for the author"),
    ("7", "Data preparation", "Participants"),
    ("8", "Outcome", "Outcome and time of prediction; its assessment is for the author"),
    ("9", "Predictors", "Predictors and missing values; their measurement is for the author"),
    ("10", "Sample size", "Sample size"),
    ("11", "Missing data", "Predictors and missing values"),
    ("12", "Analytical methods", "Model building; Validation and measures"),
    ("13", "Class imbalance", "Model building"),
    ("14", "Fairness", "Subgroups; the approach is for the author"),
    ("15", "Model output and threshold", "Performance"),
    ("16", "Training against evaluation data", _AUTHOR),
    ("17, 18, 19", "Ethics, open science and patient involvement", _AUTHOR),
    ("20, 21", "Participants and events", "Results: participants"),
    ("22", "Model specification", "The model"),
    ("23", "Performance", "Performance; Subgroups"),
    ("24", "Model updating", "Updating, if it was recalibrated"),
    ("25, 26, 27", "Interpretation, limitations and use in care", _AUTHOR),
)


class PrintFigure(NamedTuple):
    caption: str
    chart: go.Figure
    width: int = 720  # pixels


def figures(evaluation: RunEvaluation, ratios: Ratios) -> dict[str, PrintFigure]:
    """In the manuscript's order, under the names of their files."""
    run, view = evaluation.run, evaluation.run.view()
    threshold, formula = (
        run.threshold(view),
        None if why_no_formula(run.model) else Formula.of(run.model),
    )
    flow = flow_chart(run.cohort.findings.flow, partial(step_text, spec=run.cohort.spec))
    found = {"flow": PrintFigure(results.CAPTIONS["flow"], flow, 520)}
    if run.cohort.follow_up:
        incidence = panels.incidence(run.cohort).figure
        found["incidence"] = PrintFigure(results.CAPTIONS["incidence"], incidence)
    if forest := ratios_figure(ratios):
        found["ratios"] = PrintFigure(_ratios_caption(ratios), forest)
    by_time = panels.over_time_panels(evaluation, run.bands(view))
    drawn = {
        "roc": panels.roc(evaluation, threshold),
        "calibration": panels.calibration(evaluation, False),
        "decision-curve": panels.decision(evaluation, threshold),
        "risk-distributions": panels.distributions(evaluation, threshold),
        **{name: one for name, one in by_time.items() if name in results.CAPTIONS},
    }
    found |= {
        name: PrintFigure(results.CAPTIONS[name], one.figure, 560) for name, one in drawn.items()
    }
    if formula and formula.kind != "points" and (nomogram := nomogram_figure(formula)):
        found["nomogram"] = PrintFigure(publishing.nomogram_key(formula), nomogram, 860)
    return found


def _ratios_caption(ratios: Ratios) -> str:
    title = publishing.ratio_title(ratios)
    return f"{title}s, for each variable alone and {publishing.adjustment(ratios)}."


def figures_zip(each: dict[str, PrintFigure]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, (name, one) in enumerate(each.items(), 1):
            for form in ("svg", "png"):
                archive.writestr(
                    f"figure-{number}-{name}.{form}", image(one.chart, form, one.width)
                )
    return file.getvalue()


@dataclass
class _Writer:
    """Numbers its tables, figures and references as they come."""

    figures: dict[str, PrintFigure]
    cited: list[str] = field(default_factory=list)
    tables: int = 0

    @cached_property
    def file(self) -> WordFile:
        file = Document()
        about = file.core_properties
        about.author, about.last_modified_by, about.comments = "", PRODUCT, ""
        page = file.sections[0]
        page.page_width, page.page_height, page.left_margin, page.right_margin = (
            Cm(21),
            Cm(29.7),
            Cm(2.2),
            Cm(2.2),
        )
        for name in ("Normal", "Title", "Heading 1", "Heading 2", "Caption"):
            file.styles[name].font.name, file.styles[name].font.color.rgb = (
                "Arial",
                RGBColor(0, 0, 0),
            )
        file.styles["Normal"].font.size = Pt(10)
        file.styles["Caption"].font.bold, file.styles["Title"].font.size = False, Pt(20)
        return file

    def heading(self, text: str, level: int = 2) -> None:
        self.file.add_heading(_clean(text), level)

    def text(self, *sentences: str) -> None:
        def numbered(found: re.Match[str]) -> str:
            self.cited += [found[1]] * (found[1] not in self.cited)
            return f" [{self.cited.index(found[1]) + 1}]"

        self.file.add_paragraph(_clean(CITATION.sub(numbered, " ".join(filter(None, sentences)))))

    def blank(self, what: str) -> None:
        self.file.add_paragraph().add_run(
            _clean(f"[{_AUTHOR}: {what}]")
        ).font.highlight_color = WD_COLOR_INDEX.YELLOW

    def _caption(self, number: str, text: str, before: bool) -> None:
        paragraph = self.file.add_paragraph(style="Caption")
        paragraph.add_run(f"{number}. ").bold = True
        paragraph.add_run(_clean(text))
        paragraph.paragraph_format.keep_with_next, paragraph.paragraph_format.space_before = (
            before,
            Pt(10 * before),
        )

    def table(self, caption: str, rows: pd.DataFrame) -> None:
        self.tables += 1
        self._caption(f"Table {self.tables}", caption, True)
        lines = [list(map(str, line)) for line in (rows.columns, *rows.to_numpy())]
        table, widths = self.file.add_table(len(lines), rows.shape[1], "Table Grid"), _widths(lines)
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for number, (row, line) in enumerate(zip(table.rows, lines, strict=True)):
            for cell, text, width in zip(row.cells, line, widths, strict=True):
                cell.width = width
                run = cell.paragraphs[0].add_run(_clean(text))
                run.font.size, run.bold = Pt(8.5), not number
                cell.paragraphs[0].paragraph_format.keep_with_next = (
                    len(lines) < 22 and number < len(lines) - 1
                )
        table.rows[0]._tr.get_or_add_trPr().append(
            OxmlElement("w:tblHeader")
        )  # repeats on each page
        self.file.add_paragraph()

    def figure(self, *names: str) -> None:
        for name in (name for name in names if name in self.figures):
            one = self.figures[name]
            picture = self.file.add_picture(io.BytesIO(image(one.chart, "png", one.width)))
            shrink = min(1, Cm(_PAGE) / picture.width, Cm(20) / picture.height)
            picture.width, picture.height = (
                int(picture.width * shrink),
                int(picture.height * shrink),
            )
            self.file.paragraphs[-1].paragraph_format.keep_with_next = True
            self._caption(f"Figure {list(self.figures).index(name) + 1}", one.caption, False)


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text)


def _widths(lines: list[list[str]]) -> list[Cm]:
    """Room for each column's longest word, and what is left for those whose cells would wrap."""
    columns = list(zip(*lines, strict=True))
    longest = [
        max(len(word) for cell in column for word in (*cell.split(), "")) for column in columns
    ]
    least, full = (
        0.55 + 0.165 * np.array(each)
        for each in (
            np.minimum(longest, 22),
            [max(map(len, column[1:]), default=0) for column in columns],
        )
    )
    widths = np.where(
        full < 4.3, np.maximum(least, full), least
    )  # a figure with its interval stays whole
    wanted = np.maximum(full - widths, 0)
    widths += wanted * np.clip((_PAGE - widths.sum()) / max(wanted.sum(), 1e-9), 0, 1)
    spare = widths - least  # a table that is too wide gives this up first, so that no word breaks
    widths -= spare * np.clip((widths.sum() - _PAGE) / max(spare.sum(), 1e-9), 0, 1)
    return [Cm(width * min(1, _PAGE / widths.sum())) for width in widths]


def manuscript(evaluation: RunEvaluation, ratios: Ratios) -> bytes:
    run, page = evaluation.run, _Writer(figures(evaluation, ratios))
    kind = words.study_title(run)
    page.heading(
        f"{kind} of a model for the risk of “{outcome_name(run.cohort, evaluation.event)}”", 0
    )
    page.text(
        *cautions(run.model),
        "The cohort is synthetic." * (run.job.synthetic and not run.model.schema.synthetic),
        NOT_A_DEVICE,
        "This draft was written from the analysis itself. Highlighted passages are for the author to complete.",
    )
    page.blank("authors, abstract, background and objectives.")
    _methods(page, evaluation, ratios)
    _results(page, evaluation, ratios)
    page.heading("Discussion", 1)
    page.blank(
        "what the results mean beside earlier studies, their limits, their fairness, and how the "
        "model would be used in care."
    )
    page.blank(
        "ethical approval and consent, funding, conflicts of interest, protocol, registration, "
        "sharing of data and code, and patients' involvement."
    )
    page.heading("Reporting checklist", 1)
    page.text(
        "Where this draft addresses the items of TRIPOD+AI [@tripod]. That does not make a study "
        "compliant: go through the checklist itself."
    )
    page.table("TRIPOD+AI items.", pd.DataFrame(_CHECKLIST, columns=["Item", "Topic", "Where"]))
    page.heading("References", 1)
    for number, key in enumerate(page.cited, 1):
        page.text(f"{number}. {REFERENCES[key]}")
    file = io.BytesIO()
    page.file.save(file)
    return file.getvalue()


def _methods(page: _Writer, evaluation: RunEvaluation, ratios: Ratios) -> None:
    run, cohort = evaluation.run, evaluation.run.cohort
    page.heading("Methods", 1)
    page.heading("Participants")
    page.blank("the source of the data, its dates, the setting and centres, and any treatments.")
    page.text(participant_methods(run))
    for name, reason in cohort.findings.kept.items():
        page.blank(f"why “{name}” was kept, against this finding. {reason}")
    for section in (
        outcome_methods(cohort, run.horizons),
        *model_methods(run),
        ratio_methods(ratios),
    ):
        page.heading(section.title)
        page.text(section.text)
        if section.items.startswith(("8", "9")):
            page.blank(
                "how, when and by whom the "
                f"{'outcome was assessed' if section.items.startswith('8') else 'predictors were measured'}."
            )
    page.heading("Sample size")
    if run.job.kind == "external":
        page.blank("why this many patients and events are enough.")
    else:
        page.text(sample_size_methods(cohort))
    page.heading("Software")
    page.text(software(run, PRODUCT))


def _results(page: _Writer, evaluation: RunEvaluation, ratios: Ratios) -> None:
    run, cohort, view = evaluation.run, evaluation.run.cohort, evaluation.run.view()
    page.heading("Results", 1)
    page.heading("Participants")
    page.text(*results.participants(evaluation))
    page.figure("flow")
    page.table(
        f"Characteristics{' at the first prediction' * bool(cohort.spec.every)}: {TABLE_ONE_KEY} "
        "Rows that rest on under five patients, or name staff, are withheld.",
        small_cells.characteristics(cohort).drop(columns=DIFFERENCE),
    )
    page.figure("incidence")
    page.heading("Associations")
    page.text(*publishing.ratio_notes(ratios))
    page.table(
        _ratios_caption(ratios),
        publishing.ratios_table(ratios),
    )
    page.figure("ratios")
    page.heading("Performance")
    threshold = run.threshold(view)
    page.text(words.how_judged(evaluation), *results.performance(evaluation))
    verdict = [
        *map(str, statements(evaluation.verdict)),
        *(against_score(*one) for one in evaluation.comparators.items()),
    ]
    page.blank(f"weigh this reading of the figures, and then delete it. {' '.join(verdict)}")
    page.text(results.threshold(run), words.in_100(evaluation, evaluation.at(threshold)))
    page.blank(
        "what is done for a flagged patient, and why this threshold suits that. "
        + words.threshold_rationale(view)
    )
    page.table(
        f"Performance, with 95% intervals. From sensitivity down, at a threshold of {percent(threshold)}.",
        tables.measures_table(evaluation, threshold).drop(columns="What it means"),
    )
    if run.curves:
        page.table("Performance at each horizon, with 95% intervals.", tables.horizons_table(run))
    page.figure(
        "roc", "calibration", "decision-curve", "risk-distributions", "risk-bands", "auc-over-time"
    )
    shown = {
        name: groups
        for name in evaluation.shared_groupings
        if (groups := small_cells.large_groups(evaluation.subgroups(name)))
    }
    if shown:
        page.heading("Subgroups")
    at_first = f" at the patient's first {cohort.row_name}" if cohort.schedule.repeats else ""
    for name, groups in shown.items():
        page.table(f"Performance by “{name}”{at_first}.", tables.subgroups_table(groups))
    page.heading("The model")
    if why_no_formula(run.model):
        page.text(
            "The model has no formula that can be printed."
            + " It can be shared as a file that holds no patient's data."
            * run.job.recipe.family.exportable
        )
        page.blank("where readers can obtain it.")
        return
    formula = Formula.of(run.model)
    page.text(*publishing.how_to_work_it(formula))
    for caption, table in publishing.formula_tables(formula).items():
        page.table(caption, table)
    page.figure("nomogram")
