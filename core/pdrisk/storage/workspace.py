"""The home folder: stored cohorts with their answers, runs, and imported models."""

import json
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import platformdirs
from pydantic import Field

from pdrisk.cohort.spec import CohortSpec, FileSpec
from pdrisk.errors import InputError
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

    def keep_upload(self, table: Source, episodes: Source | None = None) -> "Upload":
        """The same bytes are the same upload, whatever the file is called."""
        key = digest(table, episodes)
        for upload in self.uploads():
            with suppress(InputError):
                if upload.digest == key:
                    return upload
        if not (path := self._folder("cohorts") / key).exists():
            with whole_folder(path) as draft:
                write_whole(draft / "table", table.data)
                Upload(draft).store(UploadRecord(name=table.name))
                Upload(draft).set_episodes(episodes)
        elif episodes is not None:
            Upload(path).set_episodes(episodes)
        return Upload(path)

    def runs_from(self, upload: "Upload") -> list[JobFolder]:
        """Every run and comparison that holds a copy of it, however it was made."""
        digests = {upload.key}
        with suppress(InputError):
            digests |= set(upload.record().sources)
        found = []
        for folder in self.runs():
            try:
                source = folder.job().upload
            except InputError:
                source = folder.name.rpartition("-")[2]
            found += [folder] * (source in digests)
        return found

    def delete_upload(self, upload: "Upload") -> None:
        """With every copy: its runs go too."""
        for folder in self.runs_from(upload):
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


@declare("version name episodes_name sources spec")
class UploadRecord(Frozen):
    version: int = VERSION
    name: str
    episodes_name: str | None = None
    sources: tuple[str, ...] = ()  # the digest of each set of files that it has had, today's last
    spec: dict[str, Any] = Field(default_factory=dict)  # it has an outcome once that is confirmed


@dataclass(frozen=True)
class Upload:
    """A file that was given to the dashboard, with its episodes and the answers about it."""

    path: Path

    @property
    def key(self) -> str:
        return self.path.name

    @property
    def digest(self) -> str:
        return self.record().sources[-1]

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

    def sources(self) -> tuple[Source, Source | None]:
        record = self.record()
        try:
            table = Source(record.name, (self.path / "table").read_bytes())
            if record.episodes_name is None:
                return table, None
            return table, Source(record.episodes_name, (self.path / "episodes").read_bytes())
        except OSError as error:
            raise _damaged() from error

    def set_episodes(self, episodes: Source | None) -> None:
        """Adds, replaces or removes them. The answers and the runs stay."""
        record, table = self.record(), self.sources()[0]
        if episodes is not None:
            write_whole(self.path / "episodes", episodes.data)
        self.store(
            record.but(
                episodes_name=episodes and episodes.name,
                sources=(*record.sources, digest(table, episodes)),
            )
        )
        if episodes is None:
            (self.path / "episodes").unlink(missing_ok=True)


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
