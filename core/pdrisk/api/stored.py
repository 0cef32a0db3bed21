"""The dashboard's stored cohorts, its imported models and its last selection.

No stored file is replaced before its successor has been read.
"""

# mypy: implicit-reexport
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pdrisk.api.inputs import _free_name, demo
from pdrisk.api.runs import RunEntry, delete_run
from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions
from pdrisk.intake.build import Assembled, UnknownExclusion, assemble
from pdrisk.intake.join import join
from pdrisk.intake.propose import propose_tables, proposed_tables
from pdrisk.intake.roles import ROLES, without_columns
from pdrisk.intake.usual_questions import OF_A_QUESTION, title_of, usual_questions
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, FileSpec, merged
from pdrisk.storage.backup import take_in
from pdrisk.storage.job_folder import JobFolder
from pdrisk.storage.model_file import read_model
from pdrisk.storage.workspace import ImportedModel, Upload, Workspace
from pdrisk.support.files import delete_folder, make_folder, whole_folder, write_whole
from pdrisk.support.frozen import Frozen
from pdrisk.support.locations import former_homes
from pdrisk.support.phrases import listed
from pdrisk.tables.layout import Body
from pdrisk.tables.lookup import find_names
from pdrisk.tables.read import read_body
from pdrisk.tables.source import MAX_COLUMNS, Source, digest
from pdrisk.tables.table import Table

_SELECTION = "selection.json"


class Selection(Frozen):
    upload: str = ""  # a stored cohort's key
    run: str = ""  # a run's folder name
    comparison: str = ""
    model: str = ""  # an imported model's key; empty for the run's own
    within: str = ""  # the horizon in words, which holds for every run that has it
    position: int | None = None  # the patient's row in that run's cohort
    as_then: bool = False  # that very prediction was chosen, and not just its patient
    tour: str = ""  # the run that the tour is about, for as long as it lasts
    tour_step: int = 0  # the one last shown, counted from 1


def last_selection() -> Selection:
    with suppress(InputError):
        return Selection.from_file(Workspace.default().root / _SELECTION)
    return Selection()


def keep_selection(chosen: Selection) -> None:
    with suppress(InputError):  # on a read-only disk, the choice lasts until a reload
        write_whole(make_folder(Workspace.default().root) / _SELECTION, chosen.model_dump_json())


def open_home() -> Path:
    """The home folder, with the work from any former one, and rid of what a killed process left."""
    home = Workspace.default()
    for former in former_homes():
        take_in(home, Workspace(former))
    home.remove_leftovers()
    return make_folder(home.root)


def stored_uploads() -> dict[str, Upload]:
    """By key, the newest first."""
    return {upload.key: upload for upload in Workspace.default().uploads()}


def store_cohort(export: Export, run: JobFolder | None = None, **answers: Any) -> Upload:
    """`answers` serve unless these files already have some. A `run` is deleted with them."""
    known = stored_uploads()
    if (upload := Workspace.default().keep_upload(export)).key not in known:
        _keep_as_read(upload, export)
    if run:
        run.belong_to(upload.key)
    if answers and upload.spec() == FileSpec():
        answer(upload, answers)
    return upload


def store_demo(name: str) -> Upload:
    """If the user has confirmed it before, their answers stay."""
    made = demo(name)
    upload = store_cohort(made.export())
    if not isinstance(upload.spec(), CohortSpec):
        upload.save(made.export_spec)
    return upload


def stored_export(upload: Upload) -> Export:
    """The latest two stay in memory, with what has been read from them."""
    if not (kept := _in_memory(upload, upload.digest)):
        kept.append(upload.export())
    return kept[0]


@lru_cache(maxsize=2)
def _in_memory(upload: Upload, digest: str) -> list[Export]:
    return []


def _keep_as_read(upload: Upload, export: Export) -> None:
    """So that files which have just been checked are not read again."""
    _in_memory(upload, upload.digest)[:] = [replace(export, owner=upload.key)]


def stored_tables(upload: Upload) -> dict[str, Table]:
    """The patient table under an empty name, and then the dated tables.

    Until the cohort is confirmed, the tables that its sheets suggest are stored as answers.
    """
    export, stored = stored_export(upload), upload.spec()
    if not (confirmed := isinstance(stored, CohortSpec)):
        # First, so that a question about one of them can be answered.
        _save_if_changed(upload, propose_tables(export, stored))
    spec, tables = proposed_tables(export, upload.spec(), confirmed)
    _save_if_changed(upload, spec)
    return tables


def _save_if_changed(upload: Upload, spec: FileSpec) -> None:
    if spec != upload.spec():
        upload.save(spec)


def stored_cohort(upload: Upload) -> Assembled:
    return _assembled(stored_export(upload), upload.spec())


def _assembled(export: Export, spec: FileSpec) -> Assembled:
    if not isinstance(spec, CohortSpec):
        raise InputError(
            f"{export.main.name} has no outcome yet. Confirm what the model should predict."
        )

    def work() -> Assembled:
        try:
            return assemble(export, spec)
        except UnknownExclusion as error:  # it was chosen from a list, so it has only lapsed
            return assemble(export, spec.without({"exclude": error.names}))

    return export.main.stage("cohort", (export.files, spec, export.owner), work)


def save_spec(upload: Upload, spec: FileSpec) -> None:
    """Refused unless it gives a cohort, or only raises questions."""
    with suppress(OpenQuestions):
        _assembled(stored_export(upload), spec)
    upload.save(spec)


def questions(upload: Upload) -> tuple[dict[str, Answers], str]:
    """The usual ones and those that were asked of it before, by title; and the one that is chosen."""
    export, spec = stored_export(upload), stored_cohort(upload)[0].spec
    usual = export.main.stage(
        "questions", (export.files, spec), lambda: usual_questions(join(export, spec), spec)
    )
    title = title_of(spec, usual)
    asked = {
        name: answers
        for name, answers in upload.questions().items()
        if answers["outcome"] == spec.outcome and answers["next"] in (None, *spec.tables)
    }
    return usual | asked | {title: spec.model_dump(mode="json", include=set(OF_A_QUESTION))}, title


def change_question(upload: Upload, spec: FileSpec) -> None:
    """As `save_spec`, and the question that is left stays on offer."""
    before = None
    with suppress(InputError):
        offered, title = questions(upload)
        before = {title: offered[title]}
    save_spec(upload, spec)
    if before:
        upload.keep_questions(upload.questions() | before)


def choose_question(upload: Upload, title: str) -> None:
    """All that was said about the file stays."""
    still_on = stored_cohort(upload)[0].spec.still_on
    change_question(upload, upload.spec().but(still_on=still_on, **questions(upload)[0][title]))


def answer(upload: Upload, *answers: Answers) -> None:
    """Unchecked, since a file may need several answers before it gives a cohort."""
    upload.save(upload.spec().answered(merged(answers)))


def take_back(upload: Upload, answers: Answers) -> None:
    upload.save(upload.spec().without(answers))


def change_reading(upload: Upload, table: str, changes: Answers) -> None:
    """How a dated table is written or, under an empty name, the patients'. `None` clears an answer."""
    spec = upload.spec()
    if table:
        upload.save(spec.answered({"table_options": {table: changes}}))
    else:
        upload.save(spec.but(reading=spec.reading.but(**changes)))


def choose_sheets(
    upload: Upload, patients: str | None, dated: Sequence[str], timeline: str = ""
) -> None:
    """Which sheet holds the patients, which are tables beside the stored files, and any timeline."""
    export, before = stored_export(upload), upload.spec()
    # An empty timeline is the answer that there is none, so that it is not proposed again.
    spec = _with_tables(
        before.but(timeline=timeline or (before.timeline and "")),
        [*dated, *export.files, *filter(None, [timeline])],
    )
    if (patients, timeline) != (export.patient_reading(before).sheet, before.timeline or ""):
        spec = spec.about_the_file().but(on_pd=(), temporary=None)  # the roles were another sheet's
    upload.save(_without_lapsed(upload, export, spec.but(reading=spec.reading.but(sheet=patients))))


def replace_export(upload: Upload, file: Source) -> None:
    """A newer file in the place of the main one. Its date is asked for afresh."""
    after = replace(stored_export(upload), main=file)
    _take_file(upload, after, upload.spec().but(followed_until=None), "")


def store_table(upload: Upload, file: Source, name: str = "") -> None:
    """A newer file for the dated table of that name or, without one, another table."""
    before, spec = stored_export(upload), upload.spec()
    name = name or _free_name(Path(file.name).stem, before.files)
    after = replace(before, files={**before.files, name: file})
    if name not in spec.tables:
        spec = spec.but(table=[*spec.table, name])
    _take_file(upload, after, spec, name)


def remove_table(upload: Upload, name: str) -> None:
    """Deletes its stored file. The runs stay."""
    before, spec = stored_export(upload), upload.spec()
    after = replace(before, files={key: one for key, one in before.files.items() if key != name})
    spec = _with_tables(spec, [one for one in spec.tables if one != name])
    _store(upload, after, _without_lapsed(upload, after, spec))
    _in_memory.cache_clear()  # with what was worked out from it


def runs_of(upload: Upload) -> tuple[list[RunEntry], list[tuple[RunEntry, bool]]]:
    """Its own runs; and the loose ones, each with whether it could be another cohort's."""
    home = Workspace.default()
    return [RunEntry.of(one) for one in home.runs_from(upload)], [
        (RunEntry.of(one), home.could_be_anothers(one, upload)) for one in home.loose_runs(upload)
    ]


def delete_cohort(upload: Upload, loose: Iterable[JobFolder] = ()) -> None:
    """With its own runs, and those of the workspace's `loose_runs` that the user chose."""
    home = Workspace.default()
    for folder in (*home.runs_from(upload), *loose):
        delete_run(folder)
    home.remove_leftovers()
    delete_folder(upload.path)
    _in_memory.cache_clear()


def imported_models() -> dict[str, ImportedModel]:
    """By key, the newest first."""
    return {model.key: model for model in Workspace.default().models()}


def import_model(file: Source) -> ImportedModel:
    """Nothing is stored unless it reads as a model. The same bytes are the same import."""
    read_model(file.data, file.name)
    if not (path := Workspace.default().folder("models") / digest(file)).exists():
        with whole_folder(path) as draft:
            write_whole(draft / "model.pdrisk", file.data)
            write_whole(draft / "name.txt", file.name)
    return ImportedModel(path)


delete_model = ImportedModel.delete


def _take_file(upload: Upload, after: Export, spec: FileSpec, table: str) -> None:
    """Stores the files if the new one can serve. `table` is empty for the main file."""
    before, file = stored_export(upload), after.files.get(table, after.main)
    with suppress(InputError):  # what the older file's endings meant shows which ones are new
        spec = spec.answered(merged(stored_cohort(upload)[0].spec.given("censored", "still_on")))
    try:
        with suppress(OpenQuestions):  # they are asked once it is stored
            _body(after, spec, table)
        kept = _without_lapsed(upload, after, spec)
        # A cohort that is unconfirmed or broken may be mended by any file.
        if (not table or table in before.files) and _is_usable(upload):
            gone = _vanished_names(upload, after, spec)
            if lost := [
                name for role in (*ROLES, "death") if (name := getattr(spec, role)) in gone
            ]:
                raise InputError(f"It lacks {listed(lost)}, which the stored one has.")
            with suppress(OpenQuestions):
                _assembled(after, kept)
    except InputError as error:
        raise InputError(
            f"{file.name} was not stored, and nothing was changed. {error.message}"
        ) from error
    _store(upload, after, kept)


def _store(upload: Upload, export: Export, spec: FileSpec) -> None:
    upload.store(export, spec)
    _in_memory.cache_clear()  # what is deleted leaves the memory too
    _keep_as_read(upload, export)


def _is_usable(upload: Upload) -> bool:
    try:
        stored_cohort(upload)
    except InputError as error:
        return isinstance(error, OpenQuestions)
    return True


def _with_tables(spec: FileSpec, names: Sequence[str]) -> FileSpec:
    """With these dated tables and no others."""
    episodes = spec.episodes if spec.episodes in names else None
    options = {name: one for name, one in spec.table_options.items() if name in names}
    where = {name: rules for name, rules in spec.where.items() if name in names}
    if spec.timeline and spec.timeline not in names:  # the roles were its columns
        spec = spec.about_the_file().but(timeline=None, on_pd=(), temporary=None)
    if isinstance(spec, CohortSpec) and spec.next not in names:
        spec = spec.but(next=None)
    table = [name for name in dict.fromkeys(names) if name not in (episodes, spec.timeline)]
    return spec.but(table=table, episodes=episodes, table_options=options, where=where)


def _without_lapsed(upload: Upload, after: Export, spec: FileSpec) -> FileSpec:
    """Without the answers about columns, tests and variables that the change takes away."""
    spec = without_columns(spec, _vanished_names(upload, after, spec))
    if isinstance(spec, CohortSpec) and spec.exclude:
        try:
            assemble(after, spec)
        except UnknownExclusion as error:  # derived variables
            return spec.without({"exclude": error.names})
        except InputError:
            pass  # the screen shows it next
    return spec


def _vanished_names(upload: Upload, after: Export, spec: FileSpec) -> set[str]:
    """What an answer could name in the stored files, and cannot in these."""
    names = _names(stored_export(upload), upload.spec())
    with suppress(InputError):
        variables = stored_cohort(upload)[0].patients.variables
        names |= {one.name for one in variables if one.table not in ("", *spec.tables)}
    return names - set(find_names(names, _names(after, spec)))


def _names(export: Export, spec: FileSpec) -> set[str]:
    """The columns, and each label in a dated table, since in a long one those name its tests."""
    names: set[str] = set()
    for table in ("", *spec.tables):
        with suppress(InputError):
            for name, cells in _body(export, spec, table).columns.items():
                names.add(name)
                if table and len(cells.texts) <= MAX_COLUMNS:
                    names.update(cells.texts.to_pylist())
    return names


def _body(export: Export, spec: FileSpec, table: str) -> Body:
    if table:
        return read_body(*export.dated(table, spec))
    return read_body(export.main, export.patient_reading(spec))
