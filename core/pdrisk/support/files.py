"""Files and folders that are written whole or not at all, and readable by their owner alone."""

import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock

from pdrisk.errors import InputError, unwritable

_SCRATCH = ".writing-"
_KEEP = "keep"  # beside a draft that an error has told the user about
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)  # seconds


class _WorkKept(InputError):
    """Finished work could not take its name. The message says where it is."""


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error
    return path


def write_whole(path: Path, content: bytes | str) -> None:
    with whole_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """It replaces `path` in one step, so that a crash or a full disk leaves the old file as it was."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with _draft_of(path) as draft:
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        put_in_place(draft, path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `path` only once it is complete."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists, and is left as it is. Choose a new folder.")
    with scratch_folder(path) as draft:
        yield draft
        put_in_place(draft, path)


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    make_folder(beside.parent)
    # The lock tells `remove_abandoned` that the writer lives.
    with _draft_of(beside) as draft, FileLock(draft.with_name("lock")):
        yield make_folder(draft)


def remove_abandoned(root: Path) -> None:
    """What killed writers left of their `whole_folder`s, in the folders of `root`.

    Each may hold patients, and no screen lists it.
    """
    for draft in list(root.glob(f"*/{_SCRATCH}*/draft")):
        with suppress(OSError):  # a lock that is held raises one too
            FileLock(draft.with_name("lock")).acquire(blocking=False).lock.release()
            if not draft.with_name(_KEEP).exists():
                shutil.rmtree(draft.parent)


def folders_in(parent: Path) -> list[Path]:
    """The complete ones, the latest to have changed first."""
    return sorted(parent.glob("[!.]*/"), key=lambda path: -path.stat().st_mtime)


def delete_folder(path: Path) -> None:
    def delete() -> None:
        if path.exists():
            shutil.rmtree(path)

    try:
        _with_retries(delete)
    except OSError as error:
        raise InputError(f"Could not delete {path}: {_cause(error)}.") from error


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """A free name in a scratch folder beside `path`. The folder goes, unless it holds kept work."""
    draft = path.parent / (_SCRATCH + secrets.token_hex(4)) / "draft"
    try:
        # In a read-only folder on Windows, `tempfile` would try two billion names.
        draft.parent.mkdir(mode=0o700)
    except OSError as error:
        raise unwritable(path, error) from error
    kept = False
    try:
        yield draft
    except _WorkKept:
        if kept := draft.exists():
            with suppress(OSError):
                draft.with_name(_KEEP).touch(mode=0o600)
        raise
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        if not kept:
            shutil.rmtree(draft.parent, ignore_errors=True)


def put_in_place(draft: Path, path: Path) -> None:
    def rename() -> None:
        if path.is_dir():
            path.rmdir()  # Windows does not replace even an empty folder
        draft.replace(path)

    try:
        _with_retries(rename)
    except OSError as error:
        kept = draft
        with suppress(OSError):  # if it is the draft that is held open, it stays where it is
            kept = draft.replace(path.with_stem(f"{path.stem}-kept-{secrets.token_hex(3)}"))
        raise _WorkKept(
            f"Could not write to {path}: {_cause(error)}. "
            f"Nothing is lost: the finished work is in {kept}, which you can rename."
        ) from error


def _with_retries(attempt: Callable[[], None]) -> None:
    """On Windows a virus scanner holds each new file for a moment, and nothing can move it."""
    for pause in _PAUSES:
        with suppress(OSError):
            return attempt()
        time.sleep(pause)
    return attempt()


def _cause(error: OSError) -> str:
    if isinstance(error, PermissionError):  # all that Windows says of a file that is open
        return (
            "it is read-only, or open in another program such as Excel or a virus scanner. "
            "If it is open, close it"
        )
    return str(error.strerror)


def name_in(folder: Path) -> str:
    """The name that is kept in a run's or a model's folder; empty if there is none."""
    with suppress(OSError, ValueError):
        return (folder / "name.txt").read_text(encoding="utf-8")
    return ""
