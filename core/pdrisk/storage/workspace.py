"""The home folder: stored cohorts with their answers, runs, and imported models."""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.record.spec import ANY_OTHER, CohortSpec, FileSpec
from pdrisk.storage.formats import DAMAGE, VERSION, as_json, decode
from pdrisk.storage.job_folder import JobFolder
from pdrisk.storage.migrations import upload_v1
from pdrisk.storage.model_file import load_model
from pdrisk.support.files import (
    delete_folder,
    folders_in,
    make_folder,
    name_in,
    remove_abandoned,
    whole_folder,
    write_whole,
)
from pdrisk.support.frozen import Frozen
from pdrisk.support.locations import home_folder
from pdrisk.tables.source import Source, digest
from pdrisk.training.risk_model import RiskModel

RESTORED = "-restored-"  # in the key of a cohort that came from a backup, beside its kin


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def default(cls) -> Self:
        return cls(home_folder())

    def folder(self, name: str) -> Path:
        return make_folder(make_folder(self.root) / name)

    def new_run_path(self, source: str = "") -> Path:
        """Names sort by age. They end in the cohort's digest, so that a damaged run can be traced."""
        parts = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}", secrets.token_hex(2), source
        return self.folder("runs") / "-".join(filter(None, parts))

    def runs(self) -> list[JobFolder]:
        """With comparisons. Newest first, damaged ones included."""
        folders = map(JobFolder, sorted((self.root / "runs").glob("[!.]*/"), reverse=True))
        return [folder for folder in folders if not folder.was_deleted()]

    def uploads(self) -> list["Upload"]:
        return [Upload(path) for path in folders_in(self.root / "cohorts")]

    def keep_upload(self, export: Export) -> "Upload":
        """The same bytes are the same upload, whatever the files are called."""
        for upload in self.uploads():
            with suppress(InputError):
                if upload.digest == export.digest:
                    return upload
        path = self.folder("cohorts") / export.digest
        if path.exists():  # it began with these files, and has had others since
            path = path.with_name(f"{path.name}-{secrets.token_hex(2)}")
        with whole_folder(path) as draft:
            Upload(draft).store(export, FileSpec())
        return Upload(path)

    def runs_from(self, upload: "Upload") -> list[JobFolder]:
        """The runs and comparisons that were made from this stored cohort."""
        return [folder for folder in self.runs() if _origin(folder)[0] == upload.key]

    def loose_runs(self, upload: "Upload") -> list[JobFolder]:
        """Those from the same bytes that belong to no cohort: made from Python, old or damaged."""
        stored, digests = {one.key for one in self.uploads()}, upload.digests
        origins = {folder: _origin(folder) for folder in self.runs()}
        return [
            folder
            for folder, (owner, source) in origins.items()
            if owner not in stored and source in digests
        ]

    def could_be_anothers(self, folder: JobFolder, upload: "Upload") -> bool:
        """Whether a cohort other than this one has held that run's files too."""
        source = _origin(folder)[1]
        return any(source in other.digests for other in self.uploads() if other != upload)

    def remove_leftovers(self) -> None:
        """What a killed process left half written or half deleted."""
        remove_abandoned(self.root)
        for path in (self.root / "runs").glob(".deleting-*"):
            delete_folder(path)

    def models(self) -> list["ImportedModel"]:
        return [ImportedModel(path) for path in folders_in(self.root / "models")]


def _origin(folder: JobFolder) -> tuple[str, str]:
    """The stored cohort that a run belongs to, and the digest of its files."""
    try:
        job = folder.job()
    except InputError:
        return "", folder.name.rpartition("-")[2]
    return job.owner, job.upload


class StoredFile(Frozen):
    name: str
    stored_as: str


class UploadRecord(Frozen):
    version: int = VERSION
    name: str
    files: dict[str, StoredFile] = Field(default_factory=dict)  # by the dated table in each
    sources: tuple[str, ...] = ()  # the digest of each set of files that it has had, today's last
    spec: dict[str, Any] = Field(default_factory=dict)  # it has an outcome once that is confirmed


@dataclass(frozen=True)
class Upload:
    """A file that was given to the dashboard, with its dated tables and the answers about it."""

    path: Path

    @property
    def key(self) -> str:
        return self.path.name

    @property
    def name(self) -> str:
        """Its files' own names."""
        try:
            record = self.record()
        except InputError:
            return "Damaged cohort"
        names = " + ".join([record.name, *(one.name for one in record.files.values())])
        return f"From a backup: {names}" if RESTORED in self.key else names

    @property
    def distinction(self) -> str:
        """What tells it from another of the same name."""
        with suppress(OSError):
            return f"uploaded {_changed(self.path / 'table')} · {self.key[-4:]}"
        return self.key[-4:]

    @property
    def digest(self) -> str:
        return self.record().sources[-1]

    @property
    def digests(self) -> set[str]:
        """Of every set of files that it has had."""
        with suppress(InputError):
            return set(self.record().sources)
        return {self.key.partition("-")[0]}

    def record(self) -> UploadRecord:
        try:
            content = json.loads((self.path / "answers.json").read_bytes())
            if content.get("version", 1) > VERSION:
                raise InputError(
                    "This cohort was stored by a newer PD Risk Studio. Upgrade to open it."
                )
            record = decode(
                UploadRecord, content if "version" in content else upload_v1(content, self.key)
            )
            if content.get("version", 1) < VERSION and record.spec.get("follow_up"):
                # Until version 3, an ending that was left unticked was censored.
                record = record.but(spec=record.spec | {"censored": [ANY_OTHER]})
            return record
        except (OSError, *DAMAGE) as error:
            raise _damaged() from error

    def spec(self) -> FileSpec:
        """A `CohortSpec` once the outcome is confirmed."""
        content = self.record().spec
        kind = CohortSpec if "outcome" in content else FileSpec
        return kind.checked(content, "the stored answers")

    def save(self, spec: FileSpec) -> None:
        self._write(self.record(), spec)

    def questions(self) -> dict[str, dict[str, Any]]:
        """The others that were asked of these files, by title."""
        with suppress(OSError, ValueError):
            return json.loads((self.path / "questions.json").read_bytes())
        return {}

    def keep_questions(self, questions: dict[str, dict[str, Any]]) -> None:
        write_whole(self.path / "questions.json", json.dumps(questions, indent=2))

    def store(self, export: Export, spec: FileSpec) -> None:
        """These files in the place of any that it has. The runs stay."""
        main, files = self.path / "table", {}
        before = self.record() if main.exists() else UploadRecord(name="")
        for table, file in export.files.items():
            files[table] = StoredFile(name=file.name, stored_as=f"dated-{digest(file)}")
            write_whole(self.path / files[table].stored_as, file.data)
        if not main.exists() or main.read_bytes() != export.main.data:  # labels show its time
            write_whole(main, export.main.data)
        sources = (*before.sources, export.digest)
        self._write(UploadRecord(name=export.main.name, files=files, sources=sources), spec)
        in_use = {one.stored_as for one in files.values()}
        for unused in {one.stored_as for one in before.files.values()} - in_use:
            (self.path / Path(unused).name).unlink(missing_ok=True)

    def _write(self, record: UploadRecord, spec: FileSpec) -> None:
        record = record.but(version=VERSION, spec=spec.model_dump(mode="json"))
        write_whole(self.path / "answers.json", as_json(record))

    def export(self) -> Export:
        record = self.record()
        try:
            files = {
                table: Source(one.name, (self.path / Path(one.stored_as).name).read_bytes())
                for table, one in record.files.items()
            }
            return Export(Source(record.name, (self.path / "table").read_bytes()), files, self.key)
        except OSError as error:
            raise _damaged() from error


def _changed(path: Path) -> str:
    return f"{datetime.fromtimestamp(path.stat().st_mtime):%d %b %H:%M}"


def _damaged() -> InputError:
    return InputError(
        "This stored cohort is damaged or gone. Delete it, and upload the file again."
    )


@dataclass(frozen=True)
class ImportedModel:
    path: Path

    @property
    def key(self) -> str:
        return self.path.name

    @property
    def name(self) -> str:
        """The file's own name."""
        return name_in(self.path) or f"Damaged model {self.key}"

    @property
    def label(self) -> str:
        return f"{self.name} · imported {_changed(self.path)}"

    def model(self) -> RiskModel:
        return load_model(self.path / "model.pdrisk")

    def delete(self) -> None:
        delete_folder(self.path)
