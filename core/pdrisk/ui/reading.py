"""The answers about how a file is written, for any screen that takes a file."""

from collections.abc import Mapping
from typing import Any, TypeVar

import streamlit as st

from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.workbook import is_workbook, sheet_names

Answer = TypeVar("Answer")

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
    first, second, third = st.columns(3)
    with first:
        if source.sheet:
            st.selectbox("Sheet", [source.sheet], disabled=True, key=f"{key}-sheet")
        elif is_workbook(source):
            sheets = {name: name for name in sheet_names(source)}
            reading = reading.but(sheet=_choice("Sheet", sheets, reading.sheet, key, **options))
        else:
            reading = reading.but(
                encoding=_choice("Encoding", _ENCODINGS, reading.encoding, key, **options)
            )
    with second:
        day_first = _choice("Date order", DATE_ORDERS, reading.day_first, key, **options)
    with third:
        decimal = _choice("Decimal mark", DECIMAL_MARKS, reading.decimal, key, **options)
    return reading.but(day_first=day_first, decimal=decimal)


def _choice(
    label: str, names: Mapping[Answer, str], now: Answer | None, key: str, **more: Any
) -> Answer | None:
    options = list(dict.fromkeys([*names] if now is None else [*names, now]))
    return st.selectbox(
        label,
        options,
        None if now is None else options.index(now),
        lambda answer: names.get(answer, str(answer)),
        key=f"{key}-{label}-{now}",  # so that it follows an answer that was given elsewhere
        placeholder="As the file suggests",
        **more,
    )
