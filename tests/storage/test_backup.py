"""Backing up and restoring, and the home folder under the Microsoft Store's Python."""

import io
import json
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from pdrisk import api
from pdrisk.api.stored import open_home
from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.storage.backup import restore_backup, write_backup
from pdrisk.storage.meetings import MeetingBook
from pdrisk.storage.workspace import Workspace
from pdrisk.support import locations
from pdrisk.tables.source import Source

DAY = date(2026, 11, 30)


def book(upload):
    return MeetingBook(upload.path / "meetings.sqlite")


def plans(upload):
    return [review.plan for review in book(upload).reviews()]


def contents(root):
    files = [one for one in root.glob("*/**/*") if one.is_file() and one.name != "lock"]
    return {file.relative_to(root): file.read_bytes() for file in files}


@pytest.fixture
def fill(binary_run, in_dashboard):
    def fill():
        upload = api.store_demo("pd-cardio")
        book(upload).add_review(DAY, "P1", "Home visit")
        in_dashboard(binary_run).folder.belong_to(upload.key)
        api.import_model(Source.at(binary_run.folder.path / "model.pdrisk"))
        return upload

    return fill


@pytest.fixture
def backup(fill, tmp_path):
    fill()
    assert "1 cohort, 1 run and 1 imported model" in api.back_up(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_another_computer_gets_all_of_the_work_and_not_the_key(fill, tmp_path, monkeypatch):
    fill()
    (open_home() / "key").write_text("secret")
    before = contents(open_home())
    api.back_up(file := tmp_path / "backup.zip")
    monkeypatch.setenv("PDRISK_HOME", str(tmp_path / "another"))
    assert api.restore(file) == "Restored 1 cohort, 1 run and 1 imported model."
    assert contents(open_home()) == before and not (open_home() / "key").exists()
    assert api.restore(file).startswith("Nothing was missing.")
    assert contents(open_home()) == before


def test_a_cohort_that_has_moved_on_gains_only_what_it_lost(backup):
    home = Workspace.default()
    [upload], [run] = home.uploads(), home.runs()
    book(upload).delete_review(1)
    book(upload).add_review(DAY, "P1", "Seen again")
    upload.store(newer := api.demo("pd-cardio", 300).export(), upload.spec().but(centre=None))
    api.delete_run(run)
    assert api.restore(backup).startswith("Restored 1 run. Meetings and plans added")
    assert home.uploads() == [upload] and home.runs_from(upload) == [run]
    assert plans(upload) == ["Home visit", "Seen again"]
    assert upload.digest == newer.digest and upload.spec().centre is None


def test_a_newer_export_goes_beside_the_one_that_is_here(backup, tmp_path, monkeypatch):
    [upload] = Workspace.default().uploads()
    upload.store(newer := api.demo("pd-cardio", 300).export(), upload.spec())
    api.back_up(later := tmp_path / "later.zip")
    monkeypatch.setenv("PDRISK_HOME", str(tmp_path / "another"))
    api.restore(backup)
    home = Workspace.default()
    [older] = home.uploads()
    book(older).add_review(DAY, "P2", "Only here")
    before = contents(home.root)
    assert "second cohort" in api.restore(later)
    assert before.items() <= contents(home.root).items()
    [restored] = set(home.uploads()) - {older}
    assert restored.name.startswith("From a backup") and restored.digest == newer.digest
    assert plans(restored) == ["Home visit", "Only here"]
    api.delete_cohort(older)
    assert api.restore(later).startswith("Restored 1 run.")
    assert home.uploads() == [restored] and len(home.runs_from(restored)) == 1


def test_files_that_were_lost_come_back(backup):
    home = Workspace.default()
    [upload], [run] = home.uploads(), home.runs()
    model = run.read("model.pdrisk")
    (run.path / "model.pdrisk").unlink()
    (upload.path / "table").unlink()
    assert api.restore(backup).startswith("Restored 1 cohort and 1 run.")
    [restored] = set(home.uploads()) - {upload}
    assert run.read("model.pdrisk") == model and restored.export().digest == upload.digest


def test_a_plan_that_is_half_written_is_left_out(fill, tmp_path, monkeypatch):
    with closing(sqlite3.connect(book(fill()).path, isolation_level=None)) as other_tab:
        other_tab.execute("BEGIN IMMEDIATE")
        other_tab.execute("UPDATE reviews SET plan = 'Half'")
        api.back_up(file := tmp_path / "backup.zip")
    monkeypatch.setenv("PDRISK_HOME", str(tmp_path / "another"))
    api.restore(file)
    assert plans(Workspace.default().uploads()[0]) == ["Home visit"]


def test_a_run_in_training_is_left_out(fill, tmp_path):
    fill()
    with Workspace.default().runs()[0].claim():
        assert api.back_up(tmp_path / "backup.zip").endswith("still training: 1 run.")


def test_a_backup_replaces_no_file(backup):
    before = backup.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        api.back_up(backup)
    assert backup.read_bytes() == before
    with pytest.raises(InputError, match="lost with it"):
        api.back_up(open_home() / "backup.zip")


@pytest.mark.parametrize("fault", ["cut short", "a changed byte", "a model file"])
def test_what_is_no_whole_backup_adds_nothing(fault, backup, binary_run, tmp_path, monkeypatch):
    data = bytearray(backup.read_bytes())
    with zipfile.ZipFile(backup) as archive:
        last_model = archive.infolist()[-2]
    data[last_model.header_offset + last_model.compress_size // 2] ^= 1
    given = {
        "cut short": backup.read_bytes()[:-100],
        "a changed byte": bytes(data),
        "a model file": (binary_run.folder.path / "model.pdrisk").read_bytes(),
    }
    monkeypatch.setenv("PDRISK_HOME", str(tmp_path / "another"))
    with pytest.raises(InputError, match="Nothing was restored"):
        api.restore(Source("backup.zip", given[fault]))
    assert not contents(open_home())


@pytest.mark.parametrize("version", [3, 99])
def test_only_known_folders_of_a_known_version_are_restored(version, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "made.zip", "w") as archive:
        archive.writestr("backup.json", json.dumps({"version": version}))
        for name in ("../../../../escaped", "key", "models/one/name.txt"):
            archive.writestr(name, "text")
    if version == 99:
        with pytest.raises(InputError, match="newer"):
            api.restore(file)
    else:
        api.restore(file)
    found = {one.name for one in tmp_path.rglob("*") if one.is_file()}
    assert found == {"made.zip", *["name.txt"] * (version == 3)}


@pytest.fixture
def profile(tmp_path, monkeypatch):
    """Of a user of Windows."""
    monkeypatch.delenv("PDRISK_HOME")
    monkeypatch.setattr(locations, "_ON_WINDOWS", True)
    monkeypatch.setattr(locations, "_usual_home", lambda: tmp_path / "AppData/Local/pdrisk")
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    return tmp_path


@pytest.mark.parametrize("from_store", [True, False])
def test_work_leaves_the_folder_that_goes_with_the_stores_python(from_store, fill, profile):
    package = profile / "AppData/Local/Packages/PythonSoftwareFoundation.Python.3.12_qbz5n2kfra8p0"
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setenv("PDRISK_HOME", str(package / "LocalCache/Local/pdrisk"))
        fill()
        before = contents(open_home())
    with pytest.MonkeyPatch.context() as python:
        if from_store:
            python.setattr(sys, "base_prefix", rf"C:\Program Files\WindowsApps\{package.name}")
        home = open_home()
    assert home == profile / (".pdrisk" if from_store else "AppData/Local/pdrisk")
    assert contents(home) == before and not contents(package)
    assert open_home() == home  # for the zip's Python too


def test_restoring_again_beside_a_damaged_cohort_adds_no_further_copy(tmp_path):
    home, file = Workspace(tmp_path / "unit"), io.BytesIO()
    upload = home.keep_upload(Export(Source("patients.csv", b"age,died\n61,0\n")))
    write_backup(home, file)
    (upload.path / "answers.json").unlink()
    for _ in range(2):
        restore_backup(home, file, "backup.zip")
        assert len(home.uploads()) == 2
