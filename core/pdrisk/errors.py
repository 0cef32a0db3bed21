"""The error that a user can act on."""

from pathlib import Path


class InputError(Exception):
    """A problem with the user's file or choices.

    The message names the column or line, the finding and the next step. It is plain text that may
    quote the file, so it is shown to the user and never logged. `option` is the keyword that
    would put it right, which each interface names in its own way.
    """

    def __init__(self, message: str = "", option: str = "") -> None:
        super().__init__(message)
        self.message, self.option = message, option

    def __str__(self) -> str:
        return f"{self.message} (keyword: {self.option})" if self.option else self.message


def unreadable(path: Path, error: OSError) -> InputError:
    if path.is_dir():
        return InputError(f"{path} is a folder. Give a single file.")
    return InputError(
        f"Could not read {path}: {error.strerror}. Check the path, and that no other program has locked it."
    )


def unwritable(path: Path, error: OSError) -> InputError:
    advice = "Choose" if isinstance(error, PermissionError) else "Free some space or choose"
    return InputError(f"Could not write to {path}: {error.strerror}. {advice} another folder.")


class Stopped(Exception):
    """Raised by a progress callback to end the work."""
