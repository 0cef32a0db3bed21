"""Tables that come with their columns named and typed, such as DataFrames, as cells."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pdrisk.errors import InputError
from pdrisk.tables.cells import Cells, Grid
from pdrisk.tables.header import Header
from pdrisk.tables.layout import Body, named_body
from pdrisk.tables.source import Source, check_shape
from pdrisk.tables.spellings import clean


def series_cells(column: pd.Series) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "f":
        column = column.astype(column.cat.categories.dtype)
    codes, values = pd.factorize(column, use_na_sentinel=False)
    numeric = column.dtype.kind in "fiu"
    array = pa.array(values if numeric else values.astype("str"), from_pandas=True)
    texts, rounded_to = array.cast(pa.string()).fill_null(""), None
    if pa.types.is_floating(array.type):
        numbers = array.to_numpy(zero_copy_only=False)
        # Arrow writes 19500000000 as 1.95e+10, which matches no identifier in another table.
        whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)
        digits = pa.array(numbers[whole].astype(np.int64)).cast(pa.string())
        texts = pc.replace_with_mask(texts, pa.array(whole), digits)
        if (np.spacing(np.abs(numbers[whole])) > 1).any():
            rounded_to = numbers.dtype.type
    cells = Cells.of(texts, np.full(len(values), numeric))
    return replace(cells, codes=cells.codes[codes], rounded_to=rounded_to)


def frame_body(
    source: Source, frame: pd.DataFrame, cells_of: Callable[[pd.Series], Cells] = series_cells
) -> Body:
    """Lines are numbered as if the names were on the first."""
    name = source.name
    check_shape(name, len(frame), len(frame.columns), source.most_rows)
    if frame.empty:
        raise InputError(f"{name} has no rows of data. Give a table with its rows.")
    rows, names = np.arange(len(frame)), [clean(str(title)) for title in frame.columns]
    columns = [cells_of(column) for _, column in frame.items()]
    grid = Grid(columns, rows + 2, np.full(len(rows), len(names)))
    return named_body(name, grid, Header(0, 0, names, [""] * len(names)), rows, [])
