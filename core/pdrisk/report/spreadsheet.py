"""A worklist as an Excel workbook."""

import io
from collections.abc import Sequence

import pandas as pd

_WIDTHS = {"patient": 16, "episode": 12, "main_reasons": 90, "what_changed": 50, "note": 60}


def workbook_bytes(rows: pd.DataFrame, about: Sequence[str]) -> bytes:
    """Every text is written as a string, so none becomes a formula or a link."""
    import xlsxwriter

    file = io.BytesIO()
    # Otherwise the patients' rows would pass through temporary files.
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet, notes = book.add_worksheet("Worklist"), book.add_worksheet("About")
        bold, percent = book.add_format({"bold": True}), book.add_format({"num_format": "0.0%"})
        for column, (name, cells) in enumerate(rows.items()):
            style = percent if name.startswith(("risk", "previous_risk", "change")) else None
            sheet.set_column(column, column, _WIDTHS.get(name, 10), style)
            sheet.write_string(0, column, _literal(name), bold)
            for row, cell in enumerate(cells.tolist(), 1):
                if isinstance(cell, str):
                    if cell:
                        sheet.write_string(row, column, _literal(cell))
                elif not pd.isna(cell):
                    sheet.write_number(row, column, cell)
        sheet.freeze_panes(1, 2)
        sheet.autofilter(0, 0, len(rows), rows.shape[1] - 1)
        for row, line in enumerate(about):
            notes.write_string(row, 0, _literal(line))
    return file.getvalue()


def _literal(text: str) -> str:
    """XlsxWriter would take a text between <r> and </r> for its own XML."""
    return f"{text} " if text.endswith("</r>") else text
