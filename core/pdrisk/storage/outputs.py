"""Where a command may write: never over an input, a run's own file, or a file of another kind."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pdrisk.errors import InputError, unwritable
from pdrisk.support.files import make_folder

OutputKind = Literal["table", "report", "manuscript", "model"]
# How each kind of file that we write begins.
_BEGINNINGS: dict[OutputKind, bytes] = {
    "table": rb"(?:\xef\xbb\xbf)?"
    rb"(?:row,(?:time,)?risk,|patient,.*previous_risk,change,|part,variable,|variable,level,per,"
    rb"|table,year,episodes,patient_years,|patient,alert\n)",
    "report": rb"\s*<!doctype html>\s*<html lang=.en-GB.>\s*<head>\s*<meta charset=.utf-8.>\s*<meta http-equiv",
    "model": rb"PK\x03\x04.{26}manifest\.json",
}


def check_output(out: Path, kind: OutputKind, inputs: Iterable[Path | None] = ()) -> None:
    """Before the work starts, so that none is wasted."""
    if out.exists():
        if out.is_dir() or any(path.exists() and out.samefile(path) for path in inputs if path):
            raise InputError(
                f"{out} is a folder or one of the inputs. Choose another file name.", "out"
            )
        try:
            with out.open("rb") as file:
                start = file.read(400)
        except OSError as error:
            raise unwritable(out, error) from error
        in_a_run = any((folder / "job.json").exists() for folder in out.resolve().parents[:2])
        if kind == "manuscript":
            ours = _is_untouched_manuscript(out)
        else:
            ours = bool(re.match(_BEGINNINGS[kind], start, re.DOTALL))
        if (in_a_run and (kind == "model" or not ours)) or (start and not ours):
            what = "belongs to a run" if in_a_run else f"is not a {kind} that was written here"
            raise InputError(
                f"{out} {what}, and is left as it is. Choose another file name.", "out"
            )
    make_folder(out.parent)


def _is_untouched_manuscript(path: Path) -> bool:
    """Once an author has saved it, it holds their work."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        return b"<cp:lastModifiedBy>PD Risk Studio<" in archive.read("docProps/core.xml")
    return False
