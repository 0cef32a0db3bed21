"""The files that were given to the dashboard, each with its latest cohort spec."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError

from pdrisk.cohort.reading.options import Reading
from pdrisk.cohort.reading.source import Source, digest
from pdrisk.cohort.spec import CohortSpec
from pdrisk.errors import InputError
from pdrisk.files import (
    delete_folder,
    folders_in,
    make_folder,
    remove_abandoned,
    whole_folder,
    write_whole,
)
from pdrisk.frozen import Frozen
from pdrisk.locations import home
from pdrisk.runs.job import JobFolder
from pdrisk.runs.store import delete_run, stored_runs


class Answers(Frozen):
    name: str
    episodes_name: str | None = None
    reading: Reading = Field(default_factory=Reading)  # answers about the file, before any roles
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
