"""A file's bytes, before they are read."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pdrisk.cohort.reading.limits import check_size
from pdrisk.errors import unreadable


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
