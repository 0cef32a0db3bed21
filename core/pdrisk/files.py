"""Writing files whole or not at all, readable by their owner alone."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pdrisk.errors import InputError


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Could not write to {path}: {error.strerror}. Free some space or choose another folder."
    )


def make_folder(path: Path) -> Path:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error
    return path


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file as it was."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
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
        with tempfile.TemporaryDirectory(
            dir=make_folder(path.parent), prefix=".writing-"
        ) as scratch:
            draft = make_folder(Path(scratch, "draft"))
            yield draft
            if path.exists():
                path.rmdir()
            draft.rename(path)
    except OSError as error:
        raise unwritable(path, error) from error
