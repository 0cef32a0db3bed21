"""Blocks, written as a Word file."""

import io
import re
from collections import Counter

import numpy as np
import pandas as pd
from docx import Document
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.shared import Cm, Pt, RGBColor

from pdrisk.charts.print import image
from pdrisk.report.blocks import AuthorNote, Block, Heading, Paragraph, PrintFigure, Table
from pdrisk.support.phrases import PRODUCT
from pdrisk.wording.methods import CITATION

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TEXT_WIDTH, _TALLEST_FIGURE = 16.6, 20  # centimetres
_PADDING, _LETTER = 0.55, 0.165  # centimetres, in a table's cell
_NEVER_WRAPPED = 4.3  # centimetres: a figure with its interval stays whole
_LONGEST_WORD = 22  # letters; a longer one may break
_LONGEST_UNBROKEN = 21  # rows of a table that is kept on one page


class WordFile:
    """Numbers its tables, figures and references as they come."""

    def __init__(self) -> None:
        self.cited: dict[str, int] = {}
        self.numbers = Counter[str]()
        self.file = Document()
        about, page, styles = self.file.core_properties, self.file.sections[0], self.file.styles
        about.author, about.last_modified_by, about.comments = "", PRODUCT, ""
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = Cm(2.2)
        for name in ("Normal", "Title", "Heading 1", "Heading 2", "Caption"):
            styles[name].font.name, styles[name].font.color.rgb = "Arial", RGBColor(0, 0, 0)
        styles["Normal"].font.size, styles["Title"].font.size = Pt(10), Pt(20)
        styles["Caption"].font.bold = False

    def add(self, block: Block) -> None:
        match block:
            case Heading():
                self.file.add_heading(_clean(block.text), block.level)
            case Paragraph():
                self.file.add_paragraph(_clean(CITATION.sub(self._citation, block.text)))
            case AuthorNote():
                note = self.file.add_paragraph().add_run(_clean(f"[For the author: {block.text}]"))
                note.font.highlight_color = WD_COLOR_INDEX.YELLOW
            case Table():
                self._caption("Table", block.caption, above=True)
                self._table(block.rows)
            case PrintFigure():
                self._picture(image(block.chart, "png", block.width))
                self._caption("Figure", block.caption, above=False)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        self.file.save(file)
        return file.getvalue()

    def _citation(self, found: re.Match[str]) -> str:
        return f" [{self.cited.setdefault(found[1], len(self.cited) + 1)}]"

    def _caption(self, kind: str, text: str, above: bool) -> None:
        self.numbers[kind] += 1
        paragraph = self.file.add_paragraph(style="Caption")
        paragraph.add_run(f"{kind} {self.numbers[kind]}. ").bold = True
        paragraph.add_run(_clean(text))
        paragraph.paragraph_format.keep_with_next = above
        paragraph.paragraph_format.space_before = Pt(10 if above else 0)

    def _table(self, rows: pd.DataFrame) -> None:
        lines = [list(map(str, line)) for line in (rows.columns, *rows.to_numpy())]
        table, widths = self.file.add_table(len(lines), rows.shape[1], "Table Grid"), _widths(lines)
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for number, (row, line) in enumerate(zip(table.rows, lines, strict=True)):
            with_next = len(lines) <= _LONGEST_UNBROKEN and number < len(lines) - 1
            for cell, text, width in zip(row.cells, line, widths, strict=True):
                cell.width = width
                run = cell.paragraphs[0].add_run(_clean(text))
                run.font.size, run.bold = Pt(8.5), number == 0
                cell.paragraphs[0].paragraph_format.keep_with_next = with_next
        # The header repeats on each page.
        table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        self.file.add_paragraph()

    def _picture(self, png: bytes) -> None:
        picture = self.file.add_picture(io.BytesIO(png))
        shrink = min(1, Cm(_TEXT_WIDTH) / picture.width, Cm(_TALLEST_FIGURE) / picture.height)
        picture.width, picture.height = int(picture.width * shrink), int(picture.height * shrink)
        self.file.paragraphs[-1].paragraph_format.keep_with_next = True


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub("", text)


def _widths(lines: list[list[str]]) -> list[Cm]:
    """Room for each column's longest word, and what is left for those whose cells would wrap."""
    columns = list(zip(*lines, strict=True))
    longest_word = [max(map(len, " ".join(column).split()), default=0) for column in columns]
    longest_cell = [max(map(len, column[1:]), default=0) for column in columns]
    least = _PADDING + _LETTER * np.minimum(longest_word, _LONGEST_WORD)
    full = _PADDING + _LETTER * np.array(longest_cell)
    widths = np.where(full < _NEVER_WRAPPED, np.maximum(least, full), least)
    wanted = np.maximum(full - widths, 0)
    widths += wanted * np.clip((_TEXT_WIDTH - widths.sum()) / max(wanted.sum(), 1e-9), 0, 1)
    spare = widths - least  # a table that is too wide gives this up first, so that no word breaks
    widths -= spare * np.clip((widths.sum() - _TEXT_WIDTH) / max(spare.sum(), 1e-9), 0, 1)
    return [Cm(width * min(1, _TEXT_WIDTH / widths.sum())) for width in widths]
