"""A job's folder: what was asked for, whether it is still going, and how it ended.

The folder is the truth. Whoever is responsible for an unfinished job holds its lock, so a free
lock with no end marker means that the job was cut off.
"""

import json
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import Field

from pdrisk.cohort.cohort import Cohort, event_name
from pdrisk.errors import InputError, unwritable
from pdrisk.storage import cohort_file
from pdrisk.storage.formats import DAMAGE, VERSION, as_json, decode
from pdrisk.storage.migrations import migrated_job
from pdrisk.storage.model_file import load_model, save_model
from pdrisk.support.files import make_folder, name_in, write_whole
from pdrisk.support.frozen import Frozen
from pdrisk.training.recipe import Recipe
from pdrisk.training.risk_model import RiskModel

_LIBRARIES = ("pdrisk", "numpy", "pandas", "scikit-learn", "scipy", "torch", "xgboost", "optuna")
_LEAD = "lead.pdrisk"

Kind = Literal["train", "external", "compare"]
Outcome = Literal["finished", "stopped", "failed"]
Status = Literal["queued", "running", "interrupted"] | Outcome
UNDER_WAY = ("queued", "running")


def library_versions() -> dict[str, str]:
    found = {}
    for name in _LIBRARIES:
        for distribution in (name, f"{name}-cpu"):  # XGBoost is published under both
            with suppress(metadata.PackageNotFoundError):
                found[name] = metadata.version(distribution)
    return found


class Job(Frozen):
    version: int = VERSION
    kind: Kind
    title: str
    recipe: Recipe
    validation: str  # what `auto` came to; for an external run, "external" or "recalibrated"
    cohort_name: str
    outcome: str
    horizon: float | None
    unit: str  # of the horizon
    fingerprint: str
    synthetic: bool
    upload: str = ""  # the digest of the cohort's files
    owner: str = ""  # the key of the stored cohort that it was made from, if any
    learned_from: tuple[str, ...] = ()  # of a validation: the runs that hold the model's patients
    borrowed: tuple[str, ...] = ()  # what the user calls each of the other units' models
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    libraries: dict[str, str] = Field(default_factory=library_versions)

    @classmethod
    def on(cls, cohort: Cohort, kind: Kind, title: str, recipe: Recipe, validation: str) -> Self:
        return cls(
            kind=kind,
            title=title,
            recipe=recipe,
            validation=validation,
            cohort_name=cohort.name,
            outcome=event_name(cohort.spec, cohort.classes),
            horizon=cohort.horizon,
            unit=cohort.clock.unit,
            fingerprint=cohort_file.fingerprint(cohort),
            synthetic=cohort.synthetic,
            upload=cohort.source,
            owner=cohort.owner,
        )


class End(Frozen):
    outcome: Outcome
    message: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @classmethod
    def create(
        cls,
        path: Path,
        job: Job,
        cohort: Cohort,
        others: Iterable[RiskModel] = (),
        lead: RiskModel | None = None,
    ) -> Self:
        """It keeps a copy of the other units' models, and of the one whose question it took."""
        make_folder(path)
        try:
            for place, model in enumerate(others):
                save_model(model, path / f"borrowed-{place}.pdrisk")
            if lead:
                save_model(lead, path / _LEAD)
            write_whole(path / "cohort.zip", cohort_file.to_bytes(cohort))
            write_whole(path / "cohort-spec.json", cohort.spec.model_dump_json(indent=2))
            write_whole(path / "recipe.json", job.recipe.model_dump_json(indent=2))
            write_whole(path / "job.json", as_json(job))
        except InputError:
            shutil.rmtree(path, ignore_errors=True)
            raise
        return cls(path)

    @property
    def name(self) -> str:
        return self.path.name

    def read(self, name: str, parse: Callable[[bytes], Any] = bytes) -> Any:
        try:
            return parse((self.path / name).read_bytes())
        except (OSError, *DAMAGE) as error:
            raise self.damaged(name) from error

    def damaged(self, name: str) -> InputError:
        if self.path.is_file():
            return InputError(f"{self.path} is a file. Give the folder of a run.")
        if not self.path.is_dir():
            return InputError(f"There is no run at {self.path}. It may have been deleted.")
        return InputError(
            f"The run {self.name} is damaged: its {name} is missing or unreadable. Train it again."
        )

    def job(self) -> Job:
        return self.read("job.json", self._job)

    def _job(self, data: bytes) -> Job:
        content = json.loads(data)
        if content["version"] > VERSION:
            raise InputError(
                f"The run {self.name} was made by a newer PD Risk Studio. Upgrade to open it."
            )
        if content["version"] < VERSION:
            content = migrated_job(content, lambda: self.read("cohort-spec.json", json.loads))
        return decode(Job, content)

    def cohort(self) -> Cohort:
        return replace(self.read("cohort.zip", cohort_file.from_bytes), owner=self.job().owner)

    def others(self) -> list[RiskModel]:
        places = range(len(self.job().borrowed))
        return [load_model(self.path / f"borrowed-{place}.pdrisk") for place in places]

    def lead(self) -> RiskModel | None:
        return load_model(self.path / _LEAD) if (self.path / _LEAD).exists() else None

    def belong_to(self, owner: str) -> None:
        write_whole(self.path / "job.json", as_json(self.job().but(owner=owner)))

    def lock(self) -> FileLock:
        return FileLock(self.path / "lock", mode=0o600, thread_local=False)

    def given_name(self) -> str:
        """What the user has called it, if anything."""
        return name_in(self.path)

    def rename(self, name: str) -> None:
        write_whole(self.path / "name.txt", " ".join(name.split()))

    def end(self) -> End | None:
        try:
            return decode(End, json.loads((self.path / "end.json").read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, *DAMAGE):
            return End(outcome="failed", message=str(self.damaged("end.json")))

    def mark_end(self, end: End) -> None:
        write_whole(self.path / "end.json", as_json(end))

    def status(self) -> Status:
        # In this order: a job writes its end marker before it lets go of its lock.
        held = not (self.path / "end.json").exists() and self.is_held()
        if end := self.end():
            return end.outcome
        if not held:
            return "interrupted"
        return "running" if (self.path / "progress.jsonl").exists() else "queued"

    def is_held(self) -> bool:
        if not self.path.is_dir():
            return False
        try:
            with self.lock().acquire(blocking=False):
                return False
        except OSError as error:
            return isinstance(error, Timeout)
        finally:
            if self.was_deleted():
                shutil.rmtree(self.path, ignore_errors=True)

    def was_deleted(self) -> bool:
        """Taking a lock makes its folder again, so one that holds nothing else is no job's."""
        return {one.name for one in self.path.glob("*")} <= {"lock"}  # Windows leaves not even that

    def stop(self) -> None:
        write_whole(self.path / "stop", b"")

    def should_stop(self) -> bool:
        return (self.path / "stop").exists() or not (self.path / "job.json").exists()

    def claim(self) -> FileLock:
        """Takes the lock of a new job, or of one that did not finish, so that it can be started."""
        lock = self.lock()
        try:
            lock.acquire(timeout=0.5)
            for name in ("stop", "end.json", "progress.jsonl"):
                (self.path / name).unlink(missing_ok=True)
        except Timeout as error:
            raise InputError("This job is running, or already queued. Wait for it.") from error
        except OSError as error:
            lock.release()
            raise unwritable(self.path, error) from error
        return lock
