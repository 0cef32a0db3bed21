"""A file's bytes before they are read, how large they may be, and the answers on how to read them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import pandas as pd
from pydantic import Field

from pdrisk.errors import InputError, unreadable
from pdrisk.support.frozen import Frozen

MAX_MEGABYTES = 200
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
# The header is looked for in this many rows from the top.
HEAD_ROWS = 100

Result = TypeVar("Result")


def check_size(subject: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{subject} is larger than the limit of {MAX_MEGABYTES} MB. "
            "Remove the rows and columns that you do not need."
        )


def check_shape(subject: str, rows: int = 0, columns: int = 0) -> None:
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(
                f"{subject} has more than the limit of {limit:,} {what}. "
                f"Delete the {what} that you do not need, and any stray cell beyond the table."
            )


@dataclass(frozen=True, eq=False)
class Source:
    """A file's bytes, or a DataFrame. The name is for messages only."""

    name: str
    data: bytes = b""
    frame: pd.DataFrame | None = None
    sheet: str | None = None  # if it stands for one sheet of a workbook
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
        return self.stage(name, None, lambda: Source(name, self.data, sheet=sheet))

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
