"""A unit's yearly audit, to be shared. It names nobody, and withholds small groups."""

from collections.abc import Iterator

from pdrisk.charts.audit import leaving_figure, organisms_figure, rates_figure
from pdrisk.clinic.audit import Audit
from pdrisk.report.blocks import Block, Heading, Paragraph, PrintFigure, Table
from pdrisk.report.documents import render_blocks
from pdrisk.report.word import WordFile
from pdrisk.support.phrases import NOT_A_DEVICE
from pdrisk.wording import audit as words
from pdrisk.wording.audit import WITHHELD, RateTables
from pdrisk.wording.risks import long_date


def render_audit(audit: Audit) -> str:
    return render_blocks(list(_blocks(audit)))


def audit_for_word(audit: Audit) -> bytes:
    file = WordFile()
    for block in _blocks(audit):
        file.add(block)
    return file.to_bytes()


def _blocks(audit: Audit) -> Iterator[Block]:
    yield Heading(f"Audit of peritoneal dialysis, to {long_date(audit.unit.date)}", level=0)
    if audit.unit.synthetic:
        yield Paragraph("These patients are synthetic.", style="caution")
    yield Paragraph(f"Brackets hold 95% intervals. {words.ABOUT_WITHHELD} {NOT_A_DEVICE}")
    yield from (Paragraph(note, style="caution") for note in words.coverage(audit, shared=True))
    for rates in audit.rates:
        tables = RateTables(audit, rates, shared=True)
        yield Heading(tables.title, level=1)
        if tables.years:
            yield from _rates(tables)
        else:
            yield Paragraph(words.among_current(audit, rates, shared=True))
    if len(audit.flow):
        yield Heading("Stock and flow", level=1)
        yield Table("flow", words.flow_table(audit, shared=True), f"By year. {words.FLOW}")
    if each := words.shown_incidence(audit, shared=True):
        yield Heading("How PD ends", level=1)
        yield Paragraph(words.about_incidence(audit, shared=True))
        caption = "Cumulative incidence. A line is broken until five patients have left that way."
        yield PrintFigure("leaving", caption, leaving_figure(each))
        if (table := words.incidence_table(audit, shared=True)).shape[1] > 1:
            yield Table("incidence", table, "The share who had left in each way.")


def _rates(tables: RateTables) -> Iterator[Block]:
    method = (
        "Only episodes during PD count, over the time on PD in the years that the table covers."
    )
    if tables.rates.is_peritonitis:
        if headline := tables.headline():
            yield Paragraph(f"In {tables.years[-1]['year'].title}. {headline}")
        method += f" The figures and their targets are those of {words.GUIDELINE}."
    yield Paragraph(" ".join([method, *tables.notes()]))
    if not tables.hidden_years.all():
        yield PrintFigure("rates", "By year.", rates_figure(tables, 280))
    yield Table("rates", tables.by_year(), "By year.")
    if tables.has_organisms and tables.organism_rates():
        yield Heading("By organism")
        yield PrintFigure("organisms", "Over all of those years.", organisms_figure(tables))
        yield Table("organisms", tables.by_organism(), "Over all of those years.")
        yearly = tables.organisms_by_year()
        if (yearly.iloc[:, 1:] != WITHHELD).any(axis=None):
            yield Table(
                "organisms-by-year", yearly, "Episodes a patient-year, in the latest years."
            )
