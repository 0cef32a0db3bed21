"""A unit without a model: its audit, and in the dashboard its exports and meetings."""

# mypy: implicit-reexport
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from pdrisk.api.inputs import Data, Place, _export, _spec, column_names
from pdrisk.api.stored import _store, _without_lapsed, store_cohort, stored_export
from pdrisk.clinic.agenda import Agenda
from pdrisk.clinic.audit import Audit
from pdrisk.clinic.meetings import Meeting
from pdrisk.errors import InputError
from pdrisk.findings import Answers, OpenQuestions
from pdrisk.intake import unit as units
from pdrisk.intake.propose import proposed_tables
from pdrisk.intake.unit import Unit
from pdrisk.intake.unit_spec import for_next_export, with_every_sheet
from pdrisk.record.export import Export, with_answers
from pdrisk.record.spec import ENDINGS, NO_ENDINGS, CohortSpec, FileSpec
from pdrisk.storage.meetings import MeetingBook
from pdrisk.storage.outputs import OutputKind, check_output
from pdrisk.storage.workspace import Upload
from pdrisk.support.files import write_whole
from pdrisk.support.phrases import listed
from pdrisk.support.plain_text import csv_bytes
from pdrisk.tables.source import ReadOptions, Source
from pdrisk.tables.table import Table
from pdrisk.wording.agenda import unit_notes
from pdrisk.wording.audit import coverage, rates_csv

LONGEST_PLAN = 2000  # characters


def read_unit(
    file: Data | Export, *, spec: CohortSpec | Place | None = None, **answers: Any
) -> Unit:
    """As `read_cohort`, with no horizon. Unless tables are named, every sheet about the patients is one."""
    start = _spec(spec, answers, NO_ENDINGS)
    export, answers = _export(file, **answers)
    given = with_answers(export, start, answers)
    return unit_of(export, given if given.table else with_every_sheet(export, given))


def unit_of(export: Export, spec: CohortSpec) -> Unit:
    """The latest reading stays with the file."""
    return export.main.stage("unit", (export.files, spec), lambda: units.read_unit(export, spec))


def unit_tables(export: Export, spec: FileSpec) -> tuple[FileSpec, dict[str, Table]]:
    """As `stored_tables`, of an export that need not be stored."""
    return proposed_tables(export, spec, confirmed=bool(spec.reading.sheet))


def audit(file: Data | Export | Unit, out: Place, **answers: Any) -> pd.DataFrame:
    """Writes audit.html, audit.docx, rates.csv and alerts.csv into a folder, and gives the rates.

    What was noticed about the file is in `.attrs["notes"]`.
    """
    from pdrisk.report.audit import audit_for_word, render_audit

    kinds: dict[str, OutputKind] = {
        "audit.html": "report",
        "audit.docx": "manuscript",
        "rates.csv": "table",
        "alerts.csv": "table",
    }
    unit = file if isinstance(file, Unit) else read_unit(file, **answers)
    for name, kind in kinds.items():
        check_output(Path(out) / name, kind)
    found, agenda = Audit(unit), Agenda(unit)
    alerts = agenda.table[["patient", "alerts"]].explode("alerts").dropna()
    rates = rates_csv(found)
    contents: tuple[bytes | str, ...] = (
        render_audit(found),
        audit_for_word(found),
        csv_bytes(rates),
        csv_bytes(alerts.rename(columns={"alerts": "alert"})),
    )
    for name, content in zip(kinds, contents, strict=True):
        write_whole(Path(out) / name, content)
    rates.attrs["notes"] = [*coverage(found), *unit_notes(agenda)]
    return rates


def next_export(upload: Upload, files: Sequence[Source]) -> tuple[Export, CohortSpec]:
    """Each file in the place of the stored one that it is most like, and the answers that still hold."""
    before, spec = stored_export(upload), upload.spec()
    assert isinstance(spec, CohortSpec)
    stored, given = {"": before.main, **before.files}, dict[str, Source]()
    for file in files:
        table = max(stored, key=lambda name: _likeness(stored[name], file)) if before.files else ""
        if table in given:
            raise InputError(
                f"{listed([given[table].name, file.name])} both look like {stored[table].name}. Give "
                "one of them. A new table is added on Cohort, under Tables."
            )
        given[table] = file
    newer = stored | given
    after = Export(newer.pop(""), newer)
    with suppress(InputError):  # what the stored endings meant shows which ones are new
        spec = _with_meanings(spec, unit_of(before, spec))
    return after, for_next_export(before, after, spec)


def _likeness(stored: Source, file: Source) -> float:
    ours, theirs = (
        {*one.sheets, *column_names(one, ReadOptions())} for one in (Export(stored), Export(file))
    )
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _with_meanings(spec: CohortSpec, unit: Unit) -> CohortSpec:
    if spec.outcome == NO_ENDINGS:
        return spec
    meanings = {one: getattr(unit.spec, one) for one in (*ENDINGS, "ending_kinds")}
    return spec.but(**meanings)


def settled_spec(export: Export, spec: CohortSpec) -> CohortSpec:
    """With the export's date, and what each of its endings means."""
    unit = unit_of(export, spec)
    return _with_meanings(spec, unit).but(followed_until=unit.date)


def keep_export(upload: Upload, export: Export, spec: CohortSpec) -> None:
    """It replaces the stored files, once it has been read. The runs and the meetings stay."""
    spec = settled_spec(export, spec)
    _store(upload, replace(export, owner=upload.key), _without_lapsed(upload, export, spec))


def keep_unit(export: Export, spec: CohortSpec) -> Upload:
    """Its first export, once that has been read."""
    spec, upload = settled_spec(export, spec), store_cohort(export)
    upload.save(spec)
    return upload


def confirm_unit(upload: Upload, spec: CohortSpec) -> None:
    """Refused unless it gives a unit, or only raises questions."""
    with suppress(OpenQuestions):
        spec = settled_spec(stored_export(upload), spec)
    upload.save(spec)


def meetings(upload: Upload) -> MeetingBook:
    return MeetingBook(upload.path / "meetings.sqlite")


def save_meeting(upload: Upload, meeting: Meeting) -> None:
    meetings(upload).save(meeting)


def review(upload: Upload, meeting: Meeting, patient: str, plan: str = "") -> None:
    """Marks a patient as reviewed. The meeting is saved too, unless it has been."""
    if len(plan) > LONGEST_PLAN:
        raise InputError(f"A plan may have {LONGEST_PLAN:,} characters. Shorten it.")
    meetings(upload).save(meeting, replace=False)
    meetings(upload).add_review(meeting.day, patient, plan.strip())


def delete_review(upload: Upload, number: int) -> None:
    meetings(upload).delete_review(number)


def choose(upload: Upload, name: str, value: Any) -> None:
    """A choice on Clinic that holds in every tab, and next month."""
    meetings(upload).choose(name, value)


def model_answers(upload: Upload, key: str, day: date) -> list[Answers]:
    """What one model has asked about this unit. An export's date holds for that export alone."""
    stored = meetings(upload).choice(f"answers {key}") or {"day": "", "answers": []}
    return [
        one for one in stored["answers"] if stored["day"] == str(day) or "followed_until" not in one
    ]


def keep_model_answers(upload: Upload, key: str, day: date, answers: list[Answers]) -> None:
    choose(upload, f"answers {key}", {"day": day, "answers": answers})
