"""Keeping a file's text as text in Markdown, chart labels and spreadsheets."""

import codecs
import html
import re

import pandas as pd

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")


def in_markdown(text: object) -> str:
    return _PUNCTUATION.sub(r"\\\1", str(text))


def in_chart(text: object) -> str:
    return html.escape(str(text), quote=False)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """A CSV in which no spreadsheet finds a formula: such text gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, _defused(table.iloc[:, position].astype("str")))
    safe.columns = _defused(table.columns.to_series().astype("str"))
    return safe.to_csv(index=False, lineterminator="\n").encode()


def csv_for_excel(table: pd.DataFrame) -> bytes:
    """With the byte-order mark without which Excel garbles µmol/L."""
    return codecs.BOM_UTF8 + csv_bytes(table)


def _defused(texts: pd.Series) -> pd.Series:
    formula = texts.str.match(r"\s*[=+\-@]|[\t\r]") & pd.to_numeric(texts, errors="coerce").isna()
    return texts.mask(formula, "'" + texts)
