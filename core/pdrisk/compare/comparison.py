"""A comparison's folder: a job's, with a plan and a file for each finished cell."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.cell import Cell, SearchStep
from pdrisk.compare.plan import Plan
from pdrisk.compare.results import Results
from pdrisk.errors import InputError
from pdrisk.storage.cohort_file import fingerprint
from pdrisk.storage.formats import DAMAGE, as_json, decode, encode
from pdrisk.storage.job_folder import Job, JobFolder
from pdrisk.support.files import make_folder, whole_folder, write_whole
from pdrisk.support.frozen import Frozen


class _Stored(Frozen):
    plan: Plan
    classes: tuple[str, ...]


class Comparison:
    def __init__(self, path: Path) -> None:
        self.folder = JobFolder(path)
        self.job = self.folder.job()
        self._finished: dict[tuple[int, int], Cell] = {}

    @classmethod
    def create(cls, path: Path, plan: Plan, cohort: Cohort) -> Self:
        job = Job.on(cohort, "compare", plan.title, plan.contenders[0].recipe, "holdout")
        with whole_folder(path) as draft:
            JobFolder.create(draft, job, cohort)
            stored = _Stored(plan=plan, classes=cohort.classes)
            write_whole(draft / "plan.json", as_json(stored))
            make_folder(draft / "cells")
        return cls(path)

    @classmethod
    def at(cls, path: Path, plan: Plan, cohort: Cohort) -> Self:
        """A new comparison, or the very same one if it was started there before."""
        if not (path / "plan.json").exists():
            return cls.create(path, plan, cohort)
        found = cls(path)
        if found.job.fingerprint != fingerprint(cohort):
            other = "on another cohort"
        elif found.plan.but(title=plan.title) != plan:
            other = "with other contenders, repeats, effort or seed"
        else:
            return found
        raise InputError(
            f"{path} holds a comparison {other}, and is left as it is. "
            "Repeat its command to resume it, or choose a new folder."
        )

    @cached_property
    def _stored(self) -> _Stored:
        return self.folder.read("plan.json", lambda data: decode(_Stored, json.loads(data)))

    @property
    def plan(self) -> Plan:
        return self._stored.plan

    @property
    def classes(self) -> tuple[str, ...]:
        return self._stored.classes

    @property
    def losses(self) -> dict[str, str]:
        """What each contender's search minimises."""
        followed = self.job.horizon is not None
        return {one.name: one.recipe.loss_title(followed) for one in self.plan.contenders}

    def _cell_path(self, contender: int, repeat: int) -> Path:
        return self.folder.path / "cells" / f"{contender}-{repeat}.json"

    def keep(self, cell: Cell) -> None:
        write_whole(self._cell_path(cell.contender, cell.repeat), json.dumps(encode(cell)))

    def cells(self) -> list[Cell]:
        """In the plan's order. A damaged one counts as not done."""
        cells = []
        for place in self.plan.places:
            with suppress(OSError, *DAMAGE):
                cell = self._finished.get(place) or decode(
                    Cell, json.loads(self._cell_path(*place).read_bytes())
                )
                cells.append(cell)
                if not cell.error:  # a failed cell may be tried again
                    self._finished[place] = cell
        return cells

    def results(self, event: int | None = None) -> Results:
        """By default for the event, or the last of several classes."""
        return Results(self.plan, self.cells(), len(self.classes) - 1 if event is None else event)

    @contextmanager
    def new_steps(self) -> Iterator[Callable[[SearchStep], object]]:
        """Gives the function that logs a step for the live curves."""
        path = self.folder.path / "steps.jsonl"
        path.touch(mode=0o600)
        with path.open("wb", buffering=0) as file:
            yield lambda step: file.write(json.dumps(step).encode() + b"\n")

    def steps(self) -> list[SearchStep]:
        """Since it was last started, with those of the cells that are under way."""
        try:
            lines = (self.folder.path / "steps.jsonl").read_bytes().split(b"\n")
        except OSError:
            return []
        # The last may be half written.
        return [SearchStep(*json.loads(line)) for line in lines[:-1]]
