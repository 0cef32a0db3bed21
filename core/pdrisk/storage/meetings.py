"""A unit's meetings, reviews and choices, in one SQLite file inside its stored cohort.

Each change is one transaction, so a kill loses none that was made, and tabs take turns.
"""

import json
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from pdrisk.clinic.meetings import Meeting, Review
from pdrisk.errors import InputError
from pdrisk.storage.formats import DAMAGE, VERSION

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS meetings (day TEXT PRIMARY KEY, list TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS reviews (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  day TEXT NOT NULL, patient TEXT NOT NULL, plan TEXT NOT NULL, written TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS choices (name TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_PATIENCE = 30  # seconds, for another tab's turn


@dataclass(frozen=True)
class MeetingBook:
    path: Path

    def days(self) -> list[date]:
        """Of the saved meetings, the latest first."""
        rows = self._read("SELECT day FROM meetings ORDER BY day DESC")
        return [date.fromisoformat(day) for (day,) in rows]

    def meeting(self, day: date) -> Meeting | None:
        for (content,) in self._read("SELECT list FROM meetings WHERE day = ?", str(day)):
            try:
                return Meeting.model_validate_json(content)
            except DAMAGE as error:
                raise self._unusable("a meeting in it is damaged") from error
        return None

    def last_before(self, day: date) -> Meeting | None:
        return next((self.meeting(one) for one in self.days() if one < day), None)

    def save(self, meeting: Meeting, replace: bool = True) -> None:
        """There is one for each date of an export. Its reviews stay."""
        statement = f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO meetings VALUES (?, ?)"
        self._run(statement, str(meeting.day), meeting.model_dump_json())

    def reviews(self) -> list[Review]:
        """In the order of their meetings, and then as they were written."""
        rows = self._read("SELECT * FROM reviews ORDER BY day, written, number")
        return [Review(**dict(zip(Review.model_fields, row, strict=True))) for row in rows]

    def add_review(self, day: date, patient: str, plan: str) -> None:
        now = datetime.now(UTC).isoformat()
        self._run("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?)", str(day), patient, plan, now)

    def delete_review(self, number: int) -> None:
        self._run("DELETE FROM reviews WHERE number = ?", number)

    def choice(self, name: str) -> Any:
        """None until it is made."""
        rows = self._read("SELECT value FROM choices WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def choose(self, name: str, value: Any) -> None:
        self._run("REPLACE INTO choices VALUES (?, ?)", name, json.dumps(value, default=str))

    def take_from(self, other: "MeetingBook") -> int:
        """What this one lacks. Gives the number of meetings and reviews."""
        added, reviews = 0, "SELECT day, patient, plan, written FROM reviews ORDER BY number"
        for day in set(other.days()) - set(self.days()):
            if meeting := other.meeting(day):
                self.save(meeting, replace=False)
                added += 1
        own = set(self._read(reviews))
        for row in (row for row in other._read(reviews) if row not in own):
            self._run("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?)", *row)
            added += 1
        for row in other._read("SELECT * FROM choices"):
            self._run("INSERT OR IGNORE INTO choices VALUES (?, ?)", *row)
        return added

    def whole(self) -> bytes:
        """As it stands between two changes. A damaged file is given as it is."""
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path, _PATIENCE)) as book:
            book.execute("BEGIN")
            book.execute("SELECT * FROM sqlite_schema")  # from here on, writers wait
            return book.serialize()
        return self.path.read_bytes()

    def _read(self, statement: str, *values: object) -> list[Any]:
        return self._run(statement, *values) if self.path.exists() else []

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            if not self.path.exists():
                self.path.touch(0o600)  # SQLite gives its journal the same permissions
            with closing(sqlite3.connect(self.path, _PATIENCE, isolation_level=None)) as book:
                book.execute("PRAGMA secure_delete = ON")
                [(version,)] = book.execute("PRAGMA user_version")
                if version > VERSION:
                    raise self._unusable("they are from a newer PD Risk Studio")
                if not version:
                    book.executescript(_TABLES)
                return book.execute(statement, values).fetchall()
        except FileNotFoundError as error:
            raise InputError("Nothing was saved, since this cohort has been deleted.") from error
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(str(error)) from error

    def _unusable(self, why: str) -> InputError:
        return InputError(
            f"The meetings in {self.path} cannot be used: {why}. Nothing in that file was changed."
        )
