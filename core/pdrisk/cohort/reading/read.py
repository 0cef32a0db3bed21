"""The one way in: a file's bytes to a `Table`."""

import io

import numpy as np
import pandas as pd

from pdrisk.cohort.reading.options import ColumnKind, Reading
from pdrisk.cohort.reading.table import Column, Source, Table
from pdrisk.cohort.reading.words import MISSING, fold, level_key


def read_table(source: Source, reading: Reading = Reading()) -> Table:  # noqa: B008
    text = source.data.decode(reading.encoding or "utf-8-sig")
    separator = max(",;\t", key=text.partition("\n")[0].count)
    frame = pd.read_csv(io.StringIO(text), sep=separator, dtype=str, keep_default_na=False)
    kinds = {fold(name): kind for name, kind in reading.kinds.items()}
    columns = {name: _column(name, frame[name], kinds.get(fold(name))) for name in frame}
    return Table(source.name, columns, np.arange(len(frame)) + 2)


def _column(name: str, cells: pd.Series, kind: ColumnKind | None) -> Column:
    cells = cells.str.strip()
    codes, texts = pd.factorize(cells.mask(cells.str.lower().isin(MISSING)), sort=True)
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float)
    days = pd.to_datetime(texts, format="ISO8601", errors="coerce")
    if kind is None and np.isfinite(numbers).all():
        kind = "number"
    elif kind == "date" or (kind is None and days.notna().all()):
        kind, numbers = "date", ((days - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    if {level_key(text) for text in texts[:3]} <= {"yes", "no"} and kind != "number":
        texts = texts.map(level_key)
    kind = kind or ("category" if len(texts) <= 50 else "text")
    return Column(name, kind, codes, tuple(texts), numbers)
