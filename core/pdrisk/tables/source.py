"""A file's bytes before they are read, how large they may be, and the answers on how to read them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from pdrisk.errors import InputError, unreadable
from pdrisk.support.frozen import Frozen

MAX_MEGABYTES = 200
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
# The header is looked for in this many rows from the top.
HEAD_ROWS = 100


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


@dataclass(frozen=True)
class Source:
    """A file's bytes. The name is for messages only."""

    name: str
    data: bytes

    @classmethod
    def at(cls, path: Path) -> Self:
        try:
            check_size(path.name, path.stat().st_size)
            return cls(path.name, path.read_bytes())
        except OSError as error:
            raise unreadable(path, error) from None


def digest(file: Source, second: Source | None = None) -> str:
    """The same for the same bytes, whatever the files are called."""
    hashed = hashlib.sha256(file.data)
    hashed.update(second.data if second else b"")
    return hashed.hexdigest()[:16]


ColumnKind = Literal["number", "category", "date", "text"]


class ReadOptions(Frozen):
    """`None` leaves a question to the file's own evidence."""

    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    kinds: dict[str, ColumnKind] = Field(default_factory=dict)
