"""The home folder: stored cohorts with their answers, runs, and imported models."""

import json
import os
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import platformdirs
from pydantic import Field

from pdrisk.errors import InputError
from pdrisk.record.export import Export
from pdrisk.record.spec import CohortSpec, FileSpec
from pdrisk.storage.formats import DAMAGE, VERSION, as_json, declare, decode
from pdrisk.storage.job_folder import JobFolder
from pdrisk.storage.migrations import upload_v1
from pdrisk.storage.model_file import load_model, read_model
from pdrisk.support.files import (
    delete_folder,
    folders_in,
    make_folder,
    remove_abandoned,
    whole_folder,
    write_whole,
)
from pdrisk.support.frozen import Frozen
from pdrisk.tables.source import Source, digest
from pdrisk.training.risk_model import RiskModel

STOP_WAIT = 5.0  # seconds


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def default(cls) -> Self:
        return cls(
            Path(os.environ.get("PDRISK_HOME") or platformdirs.user_data_dir("pdrisk", False))
        )

    def _folder(self, name: str) -> Path:
        return make_folder(make_folder(self.root) / name)

    def new_run_path(self, source: str = "") -> Path:
        """Names sort by age. They end in the cohort's digest, so that a damaged run can be traced."""
        parts = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}", secrets.token_hex(2), source
        return self._folder("runs") / "-".join(filter(None, parts))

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
        path = self._folder("cohorts") / export.digest
        if path.exists():  # it began with these files, and has had others since
            path = path.with_name(f"{path.name}-{secrets.token_hex(2)}")
        with whole_folder(path) as draft:
            write_whole(draft / "table", export.main.data)
            Upload(draft).store(
                UploadRecord(
                    name=export.main.name, sources=[digest(export.main)][: not export.files]
                )
            )
            for name, file in export.files.items():
                Upload(draft).set_table(name, file)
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

    def delete_upload(self, upload: "Upload", loose: Iterable[JobFolder] = ()) -> None:
        """With its own runs, and those of the `loose_runs` that the user chose."""
        for folder in (*self.runs_from(upload), *loose):
            delete_run(folder)
        self.remove_leftovers()
        delete_folder(upload.path)

    def remove_leftovers(self) -> None:
        """What a killed process left half written or half deleted."""
        remove_abandoned(self.root)
        for path in (self.root / "runs").glob(".deleting-*"):
            delete_folder(path)

    def models(self) -> list["ImportedModel"]:
        return [ImportedModel(path) for path in folders_in(self.root / "models")]

    def import_model(self, file: Source) -> "ImportedModel":
        """Nothing is stored unless it reads as a model. The same bytes are the same import."""
        read_model(file.data, file.name)
        if not (path := self._folder("models") / digest(file)).exists():
            with whole_folder(path) as draft:
                write_whole(draft / "model.pdrisk", file.data)
                write_whole(draft / "name.txt", file.name)
        return ImportedModel(path)


def _origin(folder: JobFolder) -> tuple[str, str]:
    """The stored cohort that a run belongs to, and the digest of its files."""
    try:
        job = folder.job()
    except InputError:
        return "", folder.name.rpartition("-")[2]
    return job.owner, job.upload


def delete_run(folder: JobFolder) -> None:
    if folder.is_held():  # Windows cannot delete a file that is open
        with suppress(InputError):
            folder.stop()
        deadline = time.monotonic() + STOP_WAIT
        while folder.is_held() and time.monotonic() < deadline:
            time.sleep(0.05)
    # In one step, since a tab that watches it may take its lock at any moment.
    hidden = folder.path.with_name(f".deleting-{folder.name}")
    with suppress(OSError):
        folder.path.rename(hidden)
    delete_folder(hidden if hidden.exists() else folder.path)


@declare("name stored_as")
class StoredFile(Frozen):
    name: str
    stored_as: str


@declare("version name files sources spec")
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
            return decode(
                UploadRecord, content if "version" in content else upload_v1(content, self.key)
            )
        except (OSError, *DAMAGE) as error:
            raise _damaged() from error

    def store(self, record: UploadRecord) -> None:
        write_whole(self.path / "answers.json", as_json(record.but(version=VERSION)))

    def spec(self) -> FileSpec:
        """A `CohortSpec` once the outcome is confirmed."""
        content = self.record().spec
        return (CohortSpec if "outcome" in content else FileSpec).checked(
            content, "the stored answers"
        )

    def save(self, spec: FileSpec) -> None:
        self.store(self.record().but(spec=spec.model_dump(mode="json")))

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

    def set_table(self, name: str, file: Source | None) -> None:
        """Adds, replaces or removes a dated table's file. The answers and the runs stay."""
        record, before = self.record(), self.export()
        files, sources = dict(record.files), dict(before.files)
        if file is None:
            files.pop(name, None)
            sources.pop(name, None)
        else:
            files[name], sources[name] = (
                StoredFile(name=file.name, stored_as=f"dated-{digest(file)}"),
                file,
            )
            write_whole(self.path / files[name].stored_as, file.data)
        self.store(
            record.but(files=files, sources=(*record.sources, Export(before.main, sources).digest))
        )
        for unused in {one.stored_as for one in record.files.values()} - {
            one.stored_as for one in files.values()
        }:
            (self.path / Path(unused).name).unlink(missing_ok=True)

    def set_export(self, file: Source) -> None:
        """A newer file in the place of the main one."""
        record = self.record()
        write_whole(self.path / "table", file.data)
        sources = (*record.sources, Export(file, self.export().files).digest)
        self.store(record.but(name=file.name, sources=sources))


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
        try:
            return (self.path / "name.txt").read_text(encoding="utf-8")
        except (OSError, ValueError):
            return f"Damaged model {self.key}"

    def model(self) -> RiskModel:
        return load_model(self.path / "model.pdrisk")

    def delete(self) -> None:
        delete_folder(self.path)
