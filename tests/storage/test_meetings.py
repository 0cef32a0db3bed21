"""No note is lost to another tab or to a kill, and all go with their cohort."""

import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

import pytest

from pdrisk import api
from pdrisk.clinic.meetings import Meeting, MeetingPatient
from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.storage.workspace import Workspace
from pdrisk.tables.source import Source

MAY = Meeting(day=date(2024, 5, 31), models=(), patients=[MeetingPatient(patient="A")])
WRITER = """
import datetime, itertools, pathlib, sys
from pdrisk.storage.meetings import MeetingBook
for number in itertools.count():
    MeetingBook(pathlib.Path(sys.argv[1])).add_review(datetime.date.min, str(number), "x" * 90_000)
    print(number, flush=True)
"""


@pytest.fixture
def upload():
    return api.store_cohort(Export(Source("unit.csv", b"id,start\nA,2024-01-01\n")))


def test_tabs_that_write_at_once_keep_every_note(upload):
    with ThreadPoolExecutor(8) as tabs:
        list(tabs.map(lambda k: api.review(upload, MAY, "A", f"plan {k}"), range(40)))
    book = api.meetings(upload)
    assert {one.plan for one in book.reviews()} == {f"plan {k}" for k in range(40)}
    api.save_meeting(upload, MAY.but(patients=()))
    assert len(book.reviews()) == 40 and book.days() == [MAY.day]


@pytest.mark.slow
def test_a_kill_in_mid_write_loses_no_saved_note(upload):
    book = api.meetings(upload)
    with subprocess.Popen([sys.executable, "-c", WRITER, book.path], stdout=subprocess.PIPE) as one:
        saved = [one.stdout.readline().strip().decode() for _ in range(25)]
        one.kill()
    assert [note.patient for note in book.reviews()][:25] == saved
    assert {len(note.plan) for note in book.reviews()} == {90_000}


def test_what_is_deleted_leaves_no_trace_and_cannot_be_written_again(upload):
    api.review(upload, MAY, "A", "a secret")
    api.delete_review(upload, api.meetings(upload).reviews()[0].number)
    assert b"a secret" not in api.meetings(upload).path.read_bytes()
    api.delete_cohort(upload)
    with pytest.raises(InputError, match="has been deleted"):
        api.review(upload, MAY, "A")
    assert [one for one in Workspace.default().root.rglob("*") if one.is_file()] == []


def test_a_newer_or_damaged_file_is_refused_and_left_alone(upload):
    book = api.meetings(upload)
    with closing(sqlite3.connect(book.path)) as file:
        file.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer"):
        book.days()
    book.path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="cannot be used"):
        api.save_meeting(upload, MAY)
    assert book.path.read_bytes() == b"not a database" * 100
