"""The model files that were imported into the dashboard."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pdrisk.cohort.reading.source import Source, digest
from pdrisk.files import delete_folder, folders_in, make_folder, whole_folder, write_whole
from pdrisk.locations import home
from pdrisk.runs.model_file import load_model, read_model
from pdrisk.study.risk_model import RiskModel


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
