"""Changing a stored cohort's files. Nothing is replaced before its successor has been read."""

from contextlib import suppress
from dataclasses import replace

from pdrisk.errors import InputError
from pdrisk.findings import OpenQuestions
from pdrisk.intake.build import UnknownExclusion, load_cohort
from pdrisk.intake.roles import ROLES, without_columns
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, FileSpec
from pdrisk.storage.workspace import Upload
from pdrisk.support.phrases import listed
from pdrisk.tables.lookup import find_names
from pdrisk.tables.read import read_body
from pdrisk.tables.source import Source


def set_export(upload: Upload, file: Source) -> None:
    """A newer file in the place of the main one. Its date is asked for afresh."""
    spec = upload.spec().but(followed_until=None)
    spec = _checked(upload, replace(upload.export(), main=file), spec, file, replaces=True)
    upload.set_export(file)
    upload.save(spec)


def set_table(upload: Upload, name: str, file: Source | None) -> None:
    """Adds, replaces or removes a dated table. The answers stay, where they apply."""
    spec, before = upload.spec(), upload.export()
    if file is None:
        spec = spec.but(
            table=[one for one in spec.table if one != name],
            episodes=None if spec.episodes == name else spec.episodes,
            table_options={key: one for key, one in spec.table_options.items() if key != name},
        )
        spec = without_columns(spec, _columns(before, upload.spec()) - _columns(before, spec))
    else:
        if name not in (*spec.table, spec.episodes):
            spec = spec.but(table=[*spec.table, name])
        after = replace(before, files={**before.files, name: file})
        spec = _checked(upload, after, spec, file, replaces=name in before.files)
    upload.set_table(name, file)
    upload.save(spec)


def _checked(
    upload: Upload, after: Export, spec: FileSpec, file: Source, replaces: bool
) -> FileSpec:
    """The answers that hold for the new files. Raises unless those can take the old ones' place."""
    before, stored = upload.export(), upload.spec()
    try:
        own = [name for name, source in after.files.items() if source is file]
        with suppress(OpenQuestions):  # they are asked once it is stored
            _read(after, spec, own[0] if own else None)
        old, new = _columns(before, stored), _columns(after, spec)
        gone = old - set(find_names(old, new))
        if replaces and _assembles(before, stored):
            if lost := [name for role in ROLES if (name := getattr(spec, role)) in gone]:
                raise InputError(f"It lacks {listed(lost)}, which the stored one has.")
            with suppress(OpenQuestions, UnknownExclusion):
                load_cohort(after, CohortSpec(**dict(without_columns(spec, gone))))
    except InputError as error:
        raise InputError(
            f"{file.name} was not stored, and nothing was changed. {error.message}"
        ) from error
    return without_columns(spec, gone)


def _assembles(export: Export, spec: FileSpec) -> bool:
    """A cohort that is unconfirmed or broken may be mended by any table."""
    if not isinstance(spec, CohortSpec):
        return False
    try:
        load_cohort(export, spec)
    except InputError as error:
        return isinstance(error, OpenQuestions | UnknownExclusion)
    return True


def _read(export: Export, spec: FileSpec, table: str | None) -> list[str]:
    """The columns of a dated table, or of the patients'."""
    source, reading = (
        export.dated(table, spec) if table else (export.main, export.patient_reading(spec))
    )
    return list(read_body(source, reading).columns)


def _columns(export: Export, spec: FileSpec) -> set[str]:
    names: set[str] = set()
    for table in (None, *spec.table, *filter(None, [spec.episodes])):
        with suppress(InputError):
            names.update(_read(export, spec, table))
    return names
