"""Stata, SPSS and SAS files to cells."""

import codecs
import io
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdrisk.errors import InputError
from pdrisk.findings import finding
from pdrisk.tables.cells import Cells, matching
from pdrisk.tables.date_formats import SAS_CLOCKS, SPSS_CLOCKS, STATA_CLOCKS, Clock
from pdrisk.tables.delimited import bad_encoding
from pdrisk.tables.frames import frame_body, series_cells
from pdrisk.tables.layout import Body
from pdrisk.tables.source import Source, check_shape
from pdrisk.tables.value_labels import with_labels


@dataclass(frozen=True)
class _Format:
    program: str
    signature: bytes  # a pattern for the file's first bytes
    reader: str  # pyreadstat's function
    clocks: dict[str, Clock]
    assumed_encoding: str = ""  # where the file names none, and ReadStat does not take it for UTF-8


_FORMATS = (
    _Format(
        "Stata",
        rb"[\x66-\x73][\x01\x02]\x01|<stata_dta><header><release>117",
        "read_dta",
        STATA_CLOCKS,
        "Windows-1252",
    ),
    _Format("Stata", rb"<stata_dta>", "read_dta", STATA_CLOCKS),
    _Format("SPSS", rb"\$FL[23]", "read_sav", SPSS_CLOCKS),
    _Format("SAS", rb"HEADER RECORD\*{7}LIB|\*\*COMPRESSED\*\* ", "read_xport", SAS_CLOCKS),
    _Format("SAS", rb"\x00{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf", "read_sas7bdat", SAS_CLOCKS),
)
_XPORT_MEMBER = b"HEADER RECORD*******MEMB"
# ReadStat's errors differ only in their words.
_ABOUT_ENCODING = re.compile("character set|requested encoding")


def statistics_format(source: Source) -> _Format | None:
    return next((one for one in _FORMATS if re.match(one.signature, source.data)), None)


def statistics_body(source: Source, kind: _Format, encoding: str | None) -> Body:
    """Declared missing values are blank, dates are dates, and codes become their labels."""
    frame, about = _read(source, kind, encoding)

    def cells_of(column: pd.Series) -> Cells:
        name = column.name
        if about.readstat_variable_types[name] == "float":  # widened, 3.4 is 3.4000000953674316
            column = column.astype(np.float32)
        is_text = about.readstat_variable_types[name] == "string"
        display = "" if is_text else about.original_variable_types[name] or ""
        clock = next((one for shown, one in kind.clocks.items() if re.match(shown, display)), None)
        written = clock(column.to_numpy(float, na_value=np.nan)) if clock else column
        cells = series_cells(pd.Series(written))
        labels = about.variable_value_labels.get(name)
        cells = with_labels(cells, column, labels) if labels else cells
        return replace(cells, counts_days_from_1960=kind.program != "SPSS" and not is_text)

    body = frame_body(source, frame, cells_of)
    if encoding or not kind.assumed_encoding or _is_ascii(body):
        return body
    return replace(body, notes=(*body.notes, finding("encoding", encoding=kind.assumed_encoding)))


def _is_ascii(body: Body) -> bool:
    return all(
        name.isascii() and not matching(cells.texts, r"[^ -~]").any()
        for name, cells in body.columns.items()
    )


def _read(source: Source, kind: _Format, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    if source.data.count(_XPORT_MEMBER) > 1:  # ReadStat would take the others for rows of the first
        raise InputError(f"{source.name} holds several SAS data sets. Export each to its own file.")
    read = getattr(pyreadstat, kind.reader)
    try:
        # iconv knows iso8859-2 and euc-kr, but not all of Python's other spellings of them.
        known_as = encoding and codecs.lookup(encoding).name.replace("_", "-").removesuffix("-sig")
    except LookupError:
        raise bad_encoding(f"There is no text encoding called {encoding!r}.") from None
    try:
        _, size = read(io.BytesIO(source.data), encoding=known_as, metadataonly=True)
        check_shape(source.name, size.number_rows or 0, size.number_columns or 0, source.most_rows)
        return read(
            io.BytesIO(source.data),
            encoding=known_as,
            row_limit=source.most_rows + 1,
            disable_datetime_conversion=True,  # it knows only some of the date formats
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or _ABOUT_ENCODING.search(str(error)):
            tried = f" as {encoding}" if encoding else ""
            raise bad_encoding(f"The text in {source.name} cannot be read{tried}.") from None
        raise InputError(
            f"{source.name} is a {kind.program} file that is damaged, or of a kind that cannot be "
            f"read. Export it from {kind.program} as CSV."
        ) from None
