"""Backing up the home folder, and restoring it."""

import io
from collections import Counter
from pathlib import Path

from pdrisk.api.stored import open_home
from pdrisk.errors import InputError, unreadable
from pdrisk.storage.backup import restore_backup, write_backup
from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import make_folder, whole_file
from pdrisk.support.phrases import counted, joined
from pdrisk.tables.source import Source

HOLDS_PATIENTS = (
    "A backup holds patient data, and is not encrypted. Keep it only where your hospital keeps "
    "patients' records."
)
_NAMES = {"cohorts": "cohort", "runs": "run", "models": "imported model"}


def back_up(out: str | Path) -> str:
    """Every stored cohort, meeting, run and imported model, in a new file. It says what went in."""
    if (out := Path(out)).exists():
        raise InputError(f"{out} already exists, and is left as it is. Choose a new name.", "out")
    home = Workspace(open_home())
    if out.resolve().is_relative_to(home.root.resolve()):
        raise InputError(f"{out} is in the home folder, and would be lost with it.", "out")
    make_folder(out.parent)
    with whole_file(out) as file:
        tally = write_backup(home, file)
        if not tally.taken:
            raise InputError(f"There is nothing in {home.root} to back up.")
    said = f"Backed up {_counts(tally.taken)} to {out}."
    if tally.passed_over:
        said += f" Left out, as still training: {_counts(tally.passed_over)}."
    return said


def backup_bytes() -> bytes:
    write_backup(Workspace.default(), file := io.BytesIO())
    return file.getvalue()


def restore(backup: str | Path | Source) -> str:
    """Adds what the home folder lacks, and changes nothing that it has. It says what it did."""
    home = Workspace(open_home())
    if isinstance(backup, Source):
        tally = restore_backup(home, io.BytesIO(backup.data), backup.name)
    else:
        try:
            with Path(backup).open("rb") as file:
                tally = restore_backup(home, file, str(backup))
        except OSError as error:
            raise unreadable(Path(backup), error) from error
    said = [f"Restored {_counts(tally.taken)}."] if tally.taken else []
    if tally.entries:
        said.append(f"Meetings and plans added to your cohorts: {tally.entries}.")
    said = said or ["Nothing was missing."]
    if tally.passed_over:
        said.append(f"You already had {_counts(tally.passed_over)}.")
    for name in tally.side_by_side:
        said.append(
            f"The backup has an export that was not here, {name}. It is now a second cohort, "
            "marked “From a backup”, with the plans of both. If you delete the other one, its runs "
            "go too, and restoring again brings back those that the backup has."
        )
    return " ".join(said)


def _counts(kinds: Counter[str]) -> str:
    return joined([counted(count, _NAMES[kind]) for kind, count in kinds.items()])
