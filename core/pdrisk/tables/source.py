"""A file's bytes before they are read, how large they may be, and the answers on how to read them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import pandas as pd
from pydantic import Field

from pdrisk.errors import InputError, unreadable
from pdrisk.support.frozen import Frozen

MAX_BYTES = 2**30
MAX_ROWS = 1_000_000  # of patients, or of predictions
MAX_DATED_ROWS = 20_000_000
MAX_CELLS = 400_000_000  # a small file can stand for many blank or equal ones
MAX_COLUMNS = 2_000
# The header is looked for in this many rows from the top.
HEAD_ROWS = 100

Result = TypeVar("Result")


def check_size(subject: str, size: int, most: int = MAX_BYTES) -> None:
    if size > most:
        limit = f"{most >> 30} GB" if most >> 30 else f"{most >> 20} MB"
        raise InputError(
            f"{subject} is larger than the limit of {limit}. "
            "Remove the rows and columns that you do not need."
        )


def check_shape(subject: str, rows: int = 0, columns: int = 0, most_rows: int = MAX_ROWS) -> None:
    for count, limit, what in ((rows, most_rows, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            advice = f"Delete the {what} that you do not need, and any stray cell beyond the table."
            if limit == MAX_ROWS:
                advice = (
                    "If they are results or episodes, give the file of patients first, and add this "
                    f"one as a dated table, which may have {MAX_DATED_ROWS:,} rows. Otherwise {advice.lower()}"
                )
            raise InputError(f"{subject} has more than the limit of {limit:,} {what}. {advice}")


def check_cells(subject: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"With {rows:,} rows of {columns:,} cells, {subject} has more than the limit of "
            f"{MAX_CELLS:,} cells. Remove the rows and columns that you do not need."
        )


@dataclass(frozen=True, eq=False)
class Source:
    """A file's bytes, or a DataFrame. The name is for messages only."""

    name: str
    data: bytes = b""
    frame: pd.DataFrame | None = None
    sheet: str | None = None  # if it stands for one sheet of a workbook
    most_rows: int = MAX_ROWS
    # The latest result of each stage of reading, since an answer seldom changes all of them.
    stages: dict[str, tuple[object, Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def at(cls, path: Path) -> Self:
        try:
            check_size(path.name, path.stat().st_size)
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise unreadable(path, error) from None

    def on_sheet(self, sheet: str) -> "Source":
        name = f"sheet {sheet!r} of {self.name}"
        return self.stage(name, None, lambda: Source(name, self.data, sheet=sheet).as_dated())

    def as_dated(self) -> "Source":
        """The same, with a dated table's limit."""
        if self.most_rows == MAX_DATED_ROWS:
            return self
        return self.stage("dated", None, lambda: replace(self, most_rows=MAX_DATED_ROWS, stages={}))

    def stage(self, name: str, given: object, read: Callable[[], Result]) -> Result:
        kept = self.stages.get(name)
        if kept is None or kept[0] != given:
            try:
                kept = given, read()
            except InputError as error:
                kept = given, error
            self.stages[name] = kept
        if isinstance(kept[1], InputError):
            raise kept[1].with_traceback(None)
        return kept[1]


def digest(*sources: Source) -> str:
    """The same for the same content, whatever the files are called."""
    hashed = hashlib.sha256()
    for source in sources:
        hashed.update(source.data)
        if source.frame is not None:
            hashed.update(pd.util.hash_pandas_object(source.frame, index=False).to_numpy().data)
    return hashed.hexdigest()[:16]


ColumnKind = Literal["number", "category", "date", "text"]


class ReadOptions(Frozen):
    """`None` leaves a question to the file's own evidence."""

    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    year_first: bool | None = None  # only for dates such as 21-03-04
    decimal: Literal[".", ","] | None = None
    # By column:
    kinds: dict[str, ColumnKind] = Field(default_factory=dict)
    missing: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # codes for "not known"
    same: dict[str, dict[str, str]] = Field(default_factory=dict)  # a value → the one that it means
