"""Finished work outlives a rename that fails, as it does on Windows while a file is open."""

import errno
import os
import re
import shutil
from pathlib import Path

import pytest

from pdrisk.errors import InputError
from pdrisk.support import files
from pdrisk.support.files import delete_folder, remove_abandoned, whole_folder, write_whole


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(files, "_PAUSES", (0, 0))


@pytest.fixture
def refuse(monkeypatch):
    """`refuse(os, "replace", when)` denies the calls for whose arguments `when` is true."""

    def patch(module, name, when):
        real = getattr(module, name)

        def call(*arguments, **options):
            if when(*arguments):
                raise PermissionError(errno.EACCES, "Access is denied")
            return real(*arguments, **options)

        monkeypatch.setattr(module, name, call)

    return patch


def every_other_time():
    answers = iter([True, False] * 10)
    return lambda *arguments: next(answers)


def named_in(error):
    return Path(re.search(r"work is in (.+), which", str(error.value))[1])


def test_a_rename_that_fails_once_is_tried_again(tmp_path, refuse):
    refuse(os, "replace", every_other_time())
    with whole_folder(tmp_path / "run") as draft:
        write_whole(draft / "model", "weights")
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "run", tmp_path / "run" / "model"]
    assert (tmp_path / "run" / "model").read_text() == "weights"


def test_a_file_open_in_excel_is_named_and_both_versions_are_kept(tmp_path, refuse):
    write_whole(path := tmp_path / "risks.csv", "old")
    refuse(os, "replace", lambda source, target: Path(target) == path)
    with pytest.raises(InputError, match="open in another program such as Excel") as error:
        write_whole(path, "new")
    assert {file: file.read_text() for file in tmp_path.iterdir()} == {
        path: "old",
        named_in(error): "new",
    }
    assert named_in(error).suffix == ".csv"


def test_a_folder_whose_name_was_taken_meanwhile_is_kept_beside_it(tmp_path):
    path = tmp_path / "run"
    with pytest.raises(InputError) as error, whole_folder(path) as draft:
        write_whole(draft / "model", "ours")
        with whole_folder(path) as rival:
            write_whole(rival / "model", "theirs")
    assert {one: (one / "model").read_text() for one in tmp_path.iterdir()} == {
        path: "theirs",
        named_in(error): "ours",
    }
    assert "Excel" not in str(error.value)


def test_a_folder_that_cannot_move_at_all_is_not_swept_away(tmp_path, refuse):
    with pytest.raises(InputError) as error, whole_folder(tmp_path / "runs" / "run") as draft:
        write_whole(draft / "model", "weights")
        refuse(os, "replace", lambda *paths: True)
    remove_abandoned(tmp_path)
    assert (named_in(error) / "model").read_text() == "weights"


def test_a_file_kept_inside_a_folders_draft_keeps_that_draft(tmp_path, refuse):
    refuse(os, "replace", lambda *paths: True)
    with pytest.raises(InputError) as error, whole_folder(tmp_path / "runs" / "run") as draft:
        write_whole(draft / "model", "weights")
    remove_abandoned(tmp_path)
    assert named_in(error).read_text() == "weights"


def test_deleting_tries_again_and_names_an_open_file(tmp_path, refuse):
    for name in ("scanned", "open"):
        (tmp_path / name).mkdir()
    refuse(shutil, "rmtree", every_other_time())
    delete_folder(tmp_path / "scanned")
    assert not (tmp_path / "scanned").exists()
    refuse(shutil, "rmtree", lambda path: True)
    with pytest.raises(InputError, match=r"Could not delete .* Excel"):
        delete_folder(tmp_path / "open")
