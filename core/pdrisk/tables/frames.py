"""Tables that come with their columns named: DataFrames, and Stata and SPSS files."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from pdrisk.errors import InputError
from pdrisk.tables.cells import Cells, Grid
from pdrisk.tables.delimited import not_a_table
from pdrisk.tables.header import Header
from pdrisk.tables.layout import Body, named_body
from pdrisk.tables.source import MAX_ROWS, Source, check_shape
from pdrisk.tables.spellings import clean

_STATA = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
_SPSS = (b"$FL2", b"$FL3")


def frame_body(name: str, frame: pd.DataFrame) -> Body:
    """Lines are numbered as if the names were on the first."""
    check_shape(name, *frame.shape)
    if frame.empty:
        raise InputError(f"{name} has no rows of data. Give a table with its rows.")
    rows, names = np.arange(len(frame)), [clean(str(title)) for title in frame.columns]
    columns = [_cells(column) for _, column in frame.items()]
    grid = Grid(columns, rows + 2, np.full(len(rows), len(names)))
    return named_body(name, grid, Header(0, 0, names, [""] * len(names)), rows, [])


def _cells(column: pd.Series) -> Cells:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    numeric = column.dtype.kind in "fiu"
    texts = pa.array(values if numeric else values.astype("str"), from_pandas=True)
    cells = Cells.of(texts.cast(pa.string()).fill_null(""), np.full(len(values), numeric))
    return replace(cells, codes=cells.codes[codes])


def is_statistics_file(source: Source) -> bool:
    return source.data.startswith(_SPSS) or bool(_STATA.match(source.data))


def read_statistics_file(source: Source) -> pd.DataFrame:
    """Declared missing values are blank, and a column's codes become their labels if all have one."""
    import pyreadstat

    read = pyreadstat.read_sav if source.data.startswith(_SPSS) else pyreadstat.read_dta
    try:
        _, size = read(io.BytesIO(source.data), metadataonly=True)
        check_shape(source.name, size.number_rows or 0, size.number_columns or 0)
        frame, about = read(io.BytesIO(source.data), row_limit=MAX_ROWS + 1)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        raise not_a_table(source) from None
    for name, labels in about.variable_value_labels.items():
        if frame[name].dropna().isin(labels).all():
            frame[name] = frame[name].map(labels)
    return frame
