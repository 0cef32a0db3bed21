"""The home folder's cohorts, runs and imported models, to and from one zip. Nothing is overwritten."""

import json
import os
import secrets
import shutil
import time
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from pdrisk.errors import InputError
from pdrisk.storage.formats import DAMAGE, VERSION
from pdrisk.storage.job_folder import UNDER_WAY, JobFolder
from pdrisk.storage.meetings import MeetingBook
from pdrisk.storage.workspace import RESTORED, Upload, Workspace
from pdrisk.support.files import (
    delete_folder,
    folders_in,
    make_folder,
    put_in_place,
    scratch_folder,
)

KINDS = ("cohorts", "runs", "models")  # in this order, since a run names its cohort
BACKUP_MANIFEST = "backup.json"
_MEETINGS = "meetings.sqlite"


@dataclass
class Tally:
    """Folders, by their kind."""

    taken: Counter[str] = field(default_factory=Counter)
    passed_over: Counter[str] = field(default_factory=Counter)  # still training, or already there
    entries: int = 0  # meetings and plans that were added to a cohort
    side_by_side: list[str] = field(default_factory=list)  # cohorts whose kin has other files


def write_backup(home: Workspace, file: IO[bytes]) -> Tally:
    tally = Tally()
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.writestr(
            BACKUP_MANIFEST, json.dumps({"format": "pdrisk-backup", "version": VERSION})
        )
        for kind, folder in _folders(home):
            if kind == "runs" and JobFolder(folder).status() in UNDER_WAY:
                tally.passed_over[kind] += 1
                continue
            for path in _files(folder):
                name = path.relative_to(home.root).as_posix()
                if path.name == _MEETINGS:
                    archive.writestr(
                        zipfile.ZipInfo.from_file(path, name), MeetingBook(path).whole()
                    )
                else:
                    archive.write(path, name)
            tally.taken[kind] += 1
    return tally


def restore_backup(home: Workspace, file: IO[bytes], name: str) -> Tally:
    """The whole of it is unpacked first, so that a damaged one adds nothing."""
    with scratch_folder(home.folder("cohorts") / "backup") as unpacked:
        try:
            with zipfile.ZipFile(file) as archive:
                if json.loads(archive.read(BACKUP_MANIFEST))["version"] > VERSION:
                    raise InputError(
                        f"{name} is from a newer PD Risk Studio. Upgrade to restore it."
                    )
                _unpack(archive, unpacked)
        except DAMAGE as error:
            raise InputError(
                f"{name} is not a backup from PD Risk Studio, or is damaged. Nothing was restored."
            ) from error
        return take_in(home, Workspace(unpacked))


def _unpack(archive: zipfile.ZipFile, root: Path) -> None:
    needed = sum(entry.file_size for entry in archive.infolist())
    if needed > shutil.disk_usage(root).free:
        raise InputError(f"Nothing was restored: it needs {needed / 1e9:.1f} GB free on this disk.")
    for entry in archive.infolist():
        path = Path(archive.extract(entry, root))  # which keeps it inside `root`
        path.chmod(0o700 if path.is_dir() else 0o600)
        os.utime(path, (changed := time.mktime((*entry.date_time, 0, 0, -1)), changed))


def take_in(home: Workspace, other: Workspace) -> Tally:
    """Moves the other's folders here, and drops those that are here already."""
    tally, keys = Tally(), dict[str, str]()
    for kind, folder in _folders(other):
        place = home.folder(kind) / folder.name
        if kind == "cohorts":
            place = _place_of(Upload(folder), home, tally)
            keys[folder.name] = place.name
        if place.exists():
            mended = kind != "cohorts" and _add_lost_files(folder, place)
            delete_folder(folder)
            (tally.taken if mended else tally.passed_over)[kind] += 1
            continue
        # The latest to have changed is the one that opens, and moving it is no change.
        changed = max(path.stat().st_mtime for path in _files(folder))
        with suppress(InputError):  # a damaged run stays as it is
            if kind == "runs" and keys.get(owner := JobFolder(folder).job().owner, owner) != owner:
                JobFolder(folder).belong_to(keys[owner])
        os.utime(folder, (changed, changed))
        put_in_place(folder, place)
        tally.taken[kind] += 1
    return tally


def _add_lost_files(folder: Path, place: Path) -> bool:
    if (place / "job.json").exists() and JobFolder(place).status() != "finished":
        return False  # it was started again, and is not the run that was backed up
    names = [path.relative_to(folder) for path in _files(folder) if path.name != "stop"]
    lost = [name for name in names if not (place / name).exists()]
    for name in lost:
        make_folder((place / name).parent)
        put_in_place(folder / name, place / name)
    return bool(lost)


def _place_of(given: Upload, home: Workspace, tally: Tally) -> Path:
    """The cohort here that has had its files gains its meetings. Otherwise it goes beside its kin."""
    first, book = given.key.partition(RESTORED)[0], MeetingBook(given.path / _MEETINGS)
    kin = [one for one in home.uploads() if one.key.partition(RESTORED)[0] == first]
    for one in kin:
        with suppress(InputError):  # where either is damaged, both are kept
            if given.digest in one.record().sources and one.export():
                tally.entries += MeetingBook(one.path / _MEETINGS).take_from(book)
                return one.path
    for one in kin:
        with suppress(InputError):
            book.take_from(MeetingBook(one.path / _MEETINGS))
    if not kin:
        return home.folder("cohorts") / given.key
    tally.side_by_side.append(given.name)
    return home.folder("cohorts") / f"{first}{RESTORED}{secrets.token_hex(2)}"


def _folders(home: Workspace) -> list[tuple[str, Path]]:
    return [(kind, one) for kind in KINDS for one in folders_in(home.root / kind) if _files(one)]


def _files(folder: Path) -> list[Path]:
    """Without locks, SQLite's journal, and what is half written."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.name not in ("lock", f"{_MEETINGS}-journal")
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
