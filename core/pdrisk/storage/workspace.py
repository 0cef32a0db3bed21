"""The home folder: stored cohorts with their answers, runs, and imported models."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError

from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.storage.job_folder import JobFolder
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
from pdrisk.support.locations import home
from pdrisk.tables.source import ReadOptions, Source, digest
from pdrisk.training.risk_model import RiskModel

STOP_WAIT = 5.0  # seconds


def new_run_path(upload: str = "") -> Path:
    """Names sort by age. They end in the upload's key, so that a damaged run can still be traced."""
    make_folder(home())
    parts = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}", secrets.token_hex(2), upload
    return make_folder(home() / "runs") / "-".join(filter(None, parts))


def stored_runs() -> list[JobFolder]:
    """Newest first, damaged ones included."""
    return [JobFolder(path) for path in sorted((home() / "runs").glob("[!.]*/"), reverse=True)]


def delete_run(folder: JobFolder) -> None:
    if folder.is_held():  # Windows cannot delete a file that is open
        with suppress(InputError):
            folder.stop()
        deadline = time.monotonic() + STOP_WAIT
        while folder.is_held() and time.monotonic() < deadline:
            time.sleep(0.05)
    delete_folder(folder.path)


class Answers(Frozen):
    name: str
    episodes_name: str | None = None
    reading: ReadOptions = Field(
        default_factory=ReadOptions
    )  # answers about the file, before any roles
    spec: CohortSpec | None = None  # once the roles are confirmed


@dataclass(frozen=True)
class Upload:
    path: Path

    @classmethod
    def keep(cls, table: Source, episodes: Source | None = None) -> Self:
        """The same bytes are the same upload, whatever the file is called."""
        path = make_folder(home()) / "cohorts" / digest(table, episodes)
        if not path.exists():
            with whole_folder(path) as draft:
                write_whole(draft / "table", table.data)
                if episodes:
                    write_whole(draft / "episodes", episodes.data)
                cls(draft).save(
                    Answers(name=table.name, episodes_name=episodes.name if episodes else None)
                )
        return cls(path)

    @classmethod
    def stored(cls) -> list[Self]:
        return [cls(path) for path in folders_in(home() / "cohorts")]

    @property
    def key(self) -> str:
        return self.path.name

    def answers(self) -> Answers:
        try:
            return Answers.model_validate_json((self.path / "answers.json").read_bytes())
        except (OSError, ValidationError) as error:
            raise self._damaged() from error

    def save(self, answers: Answers) -> None:
        write_whole(self.path / "answers.json", answers.model_dump_json(indent=2))

    def sources(self) -> tuple[Source, Source | None]:
        answers = self.answers()
        try:
            table = Source(answers.name, (self.path / "table").read_bytes())
            if answers.episodes_name is None:
                return table, None
            return table, Source(answers.episodes_name, (self.path / "episodes").read_bytes())
        except OSError as error:
            raise self._damaged() from error

    def _damaged(self) -> InputError:
        return InputError(
            "This stored cohort is damaged or gone. Delete it, and upload the file again."
        )

    def runs(self) -> list[JobFolder]:
        """Every stored run and comparison that holds a copy of it, however it was made."""
        return [folder for folder in stored_runs() if self._is_source_of(folder)]

    def _is_source_of(self, folder: JobFolder) -> bool:
        try:
            return folder.job().upload == self.key
        except InputError:
            return folder.name.endswith(self.key)

    def delete(self) -> None:
        """With every copy: its runs go too."""
        for folder in self.runs():
            delete_run(folder)
        remove_abandoned(home())
        delete_folder(self.path)


@dataclass(frozen=True)
class ImportedModel:
    path: Path

    @classmethod
    def keep(cls, file: Source) -> Self:
        """Nothing is stored unless it reads as a model. The same bytes are the same import."""
        read_model(file.data, file.name)
        path = make_folder(home()) / "models" / digest(file)
        if not path.exists():
            with whole_folder(path) as draft:
                write_whole(draft / "model.pdrisk", file.data)
                write_whole(draft / "name.txt", file.name)
        return cls(path)

    @classmethod
    def stored(cls) -> list[Self]:
        return [cls(path) for path in folders_in(home() / "models")]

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
