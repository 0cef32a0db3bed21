"""Files and folders that are written whole or not at all, and readable by their owner alone."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pdrisk.errors import InputError, unwritable

_SCRATCH = ".writing-"


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error
    return path


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file as it was."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=_SCRATCH) as scratch:
            draft = Path(scratch, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `path` only once it is complete."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists, and is left as it is. Choose a new folder.")
    try:
        with (
            tempfile.TemporaryDirectory(dir=make_folder(path.parent), prefix=_SCRATCH) as scratch,
            FileLock(Path(scratch, "lock")),  # tells `remove_abandoned` that its writer lives
        ):
            draft = make_folder(Path(scratch, "draft"))
            yield draft
            if path.exists():
                path.rmdir()
            draft.rename(path)
    except OSError as error:
        raise unwritable(path, error) from error


def remove_abandoned(root: Path) -> None:
    """What killed writers left of their `whole_folder`s, in the folders of `root`.

    Each may hold patients, and no screen lists it.
    """
    for draft in list(root.glob(f"*/{_SCRATCH}*/draft")):
        with suppress(OSError):  # a lock that is held raises one too
            FileLock(draft.parent / "lock").acquire(blocking=False).lock.release()
            shutil.rmtree(draft.parent)


def folders_in(parent: Path) -> list[Path]:
    """The complete ones, the latest to have changed first."""
    return sorted(parent.glob("[!.]*/"), key=lambda path: -path.stat().st_mtime)


def delete_folder(path: Path) -> None:
    try:
        shutil.rmtree(path)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise unwritable(path, error) from error
