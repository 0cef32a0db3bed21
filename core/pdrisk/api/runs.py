"""Making runs and comparisons, here or in the dashboard's worker, and changing them."""

# mypy: implicit-reexport
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from pdrisk.api.inputs import Model, Place, _run_path, _share, load_model
from pdrisk.api.together import Models, lead_to_test, lenders_for, method_of
from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.comparison import Comparison
from pdrisk.compare.plan import Plan, make_plan
from pdrisk.compare.running import compare_now, connected
from pdrisk.errors import InputError
from pdrisk.jobs.launcher import Launcher
from pdrisk.jobs.work import train_into, training_job
from pdrisk.progress import Progress, silent
from pdrisk.storage.job_folder import UNDER_WAY, Job, JobFolder, Status
from pdrisk.storage.run import Run
from pdrisk.storage.workspace import Workspace
from pdrisk.support.files import delete_folder, whole_folder
from pdrisk.support.parallel import default_jobs
from pdrisk.training.presets import make_recipe
from pdrisk.training.recipe import Recipe
from pdrisk.wording.risks import run_name

_STOP_WAIT = 5.0  # seconds
_STATES = {"queued": "waiting", "running": "training"}
_launcher = cache(Launcher)
_launcher_lock = threading.Lock()


def train(
    cohort: Cohort,
    out: Place | None = None,
    *,
    preset: str | None = None,
    recipe: Recipe | Place | None = None,
    like: Model | None = None,
    with_: Models = None,
    jobs: int | None = None,
    progress: Progress = silent,
    **choices: Any,
) -> Run:
    """`choices` are a recipe's fields, such as `model`. Without `out`, the dashboard gets the run.

    The model that it is `like` gives the method, and is tested here. Those `with_` it are mixed in.
    """
    others = lenders_for(cohort, choices.pop("with", with_))
    recipe = method_of(load_model(like)) if like is not None and not (recipe or preset) else recipe
    base = recipe if isinstance(recipe, Recipe | None) else Recipe.from_file(Path(recipe))
    job = training_job(cohort, make_recipe(preset, base, **choices), others)
    with whole_folder(path := _run_path(cohort, out)) as draft:
        folder = JobFolder.create(draft, job, cohort, others.values(), lead_to_test(cohort, like))
        train_into(folder, jobs or default_jobs(), progress)
    return Run(path)


def compare(
    cohort: Cohort,
    out: Place | None = None,
    *,
    plan: Plan | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **choices: Any,
) -> Comparison:
    """`choices` are `make_plan`'s, such as `models`. If `out` holds the same comparison, it resumes."""
    if plan and choices:
        raise InputError(f"A plan already settles {', '.join(choices)}. Give one or the other.")
    given = {name: choice for name, choice in choices.items() if choice is not None}
    plan = plan or make_plan(cohort, **given)
    with connected(scheduler) if scheduler else nullcontext() as client:
        comparison = Comparison.at(_run_path(cohort, out), plan, cohort)
        compare_now(comparison, jobs or default_jobs(), client, progress)
    return comparison


def launcher() -> Launcher:
    """This process's one queue. The first call starts its worker, which is then warm for a click."""
    with _launcher_lock:
        return _launcher()


def start_training(
    cohort: Cohort, recipe: Recipe, with_: Models = None, like: Model | None = None
) -> JobFolder:
    job = training_job(cohort, recipe, others := lenders_for(cohort, with_))
    lead = lead_to_test(cohort, like)
    folder = JobFolder.create(_run_path(cohort), job, cohort, others.values(), lead)
    launcher().submit(folder)
    return folder


def start_comparison(cohort: Cohort, plan: Plan) -> JobFolder:
    folder = Comparison.create(_run_path(cohort), plan, cohort).folder
    launcher().submit(folder)
    return folder


stop_run = JobFolder.stop


@dataclass(frozen=True)
class RunEntry:
    folder: JobFolder
    job: Job | None  # None: its folder is damaged
    status: Status

    @classmethod
    def of(cls, folder: JobFolder) -> Self:
        with suppress(InputError):
            return cls(folder, folder.job(), folder.status())
        return cls(folder, None, folder.status())

    @property
    def under_way(self) -> bool:
        return self.status in UNDER_WAY

    @property
    def is_comparison(self) -> bool:
        return self.job is not None and self.job.kind == "compare"

    @property
    def name(self) -> str:
        """The user's own, if they have given one."""
        return self.folder.given_name() or (run_name(self.job) if self.job else "")

    @property
    def label(self) -> str:
        """Plain text."""
        if self.job is None:
            return f"Damaged run {self.folder.name[:15]}"  # when it was made
        made = f"{self.job.created.astimezone():%d %b %H:%M:%S}"
        state = "" if self.status == "finished" else f"({_STATES.get(self.status, self.status)}) "
        return f"{state}{self.name} · {made}"  # the end of a long name is cut off

    def comparison(self) -> Comparison:
        return Comparison(self.folder.path)


def listed_runs() -> list[RunEntry]:
    """With comparisons, newest first."""
    return [RunEntry.of(folder) for folder in Workspace.default().runs()]


def rename_run(folder: JobFolder, name: str) -> None:
    """An empty name brings back the usual one."""
    folder.rename("" if name == run_name(folder.job()) else name)


def delete_run(folder: JobFolder) -> None:
    if folder.is_held():  # Windows cannot delete a file that is open
        with suppress(InputError):
            folder.stop()
        deadline = time.monotonic() + _STOP_WAIT
        while folder.is_held() and time.monotonic() < deadline:
            time.sleep(0.05)
    # In one step, since a tab that watches it may take its lock at any moment.
    hidden = folder.path.with_name(f".deleting-{folder.name}")
    with suppress(OSError):
        folder.path.rename(hidden)
    delete_folder(hidden if hidden.exists() else folder.path)


def change_view(run: Run, **changes: Any) -> None:
    """The class on show, or the rule for its threshold. Another tab's changes stay."""
    run.save_view(run.view().but(**changes))


def set_threshold(run: Run, threshold: float, reason: str) -> None:
    """The user's own, for the class on show. The report quotes `reason`."""
    view = run.view()
    own, reasons = (
        view.own | {view.event: _share(threshold)},
        view.own_reason | {view.event: reason},
    )
    run.save_view(view.but(rule="own", own=own, own_reason=reasons))


def set_bands(run: Run, cut_offs: tuple[float, float] | None) -> None:
    """For the class on show. `None` goes back to the model's own."""
    if cut_offs is not None and not 0 < cut_offs[0] < cut_offs[1] < 1:
        raise InputError(
            "Medium must start below high, and both between 0% and 100%. Nothing was saved."
        )
    view = run.view()
    bands = view.bands | {view.event: cut_offs}
    run.save_view(view.but(bands={event: one for event, one in bands.items() if one}))
