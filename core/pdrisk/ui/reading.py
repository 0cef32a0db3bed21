"""The answers about how a file is written, for any screen that takes a file."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.workbook import is_workbook, sheet_names
from pdrisk.ui.widgets import stored_choice

DATE_ORDERS = {True: "Day first: 31/12/2024", False: "Month first: 12/31/2024"}
DECIMAL_MARKS = {".": "Point: 1.5", ",": "Comma: 1,5"}
_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}


def reading_options(source: Source, reading: ReadOptions, key: str, **options: Any) -> ReadOptions:
    """A row of select boxes that start from `reading`. Give each file a `key` of its own."""

    def choice(label: str, names: Mapping[Any, str], now: Any) -> Any:
        return stored_choice(
            label,
            names,
            now,
            f"{key}-{label}",
            format_func=lambda answer: names.get(answer, str(answer)),
            placeholder="As the file suggests",
            **options,
        )

    first, second, third = st.columns(3)
    with first:
        if source.sheet:
            st.selectbox("Sheet", [source.sheet], disabled=True, key=f"{key}-sheet")
        elif is_workbook(source):
            sheets = {name: name for name in sheet_names(source)}
            reading = reading.but(sheet=choice("Sheet", sheets, reading.sheet))
        else:
            reading = reading.but(encoding=choice("Encoding", _ENCODINGS, reading.encoding))
    with second:
        day_first = choice("Date order", DATE_ORDERS, reading.day_first)
    with third:
        decimal = choice("Decimal mark", DECIMAL_MARKS, reading.decimal)
    return reading.but(day_first=day_first, decimal=decimal)
