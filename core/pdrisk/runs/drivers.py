"""SHAP values for a run's own patients, each from the model that held them out."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from pdrisk.arrays import Arrays, Ints
from pdrisk.errors import InputError
from pdrisk.explain.reasons import Reasons
from pdrisk.explain.shapley import Explainer, explained_variables
from pdrisk.files import write_whole
from pdrisk.progress import Event, Progress, Stage, silent
from pdrisk.runs.run import Run

MOST_PATIENTS = 400
MOST_VALUES = 24_000  # patients x variables
_STORED = ("row", "values", "contributions", "reference", "risk")


@dataclass(frozen=True)
class Drivers:
    position: Ints  # of each explained row in the cohort
    reasons: Reasons


def drivers(run: Run, event: int, jobs: int = 1, progress: Progress = silent) -> Drivers:
    """A random sample of the held-out rows. It is worked out once, and then kept in the folder."""
    name = f"drivers-{event}.safetensors"
    try:
        arrays = safetensors.load(run.folder.read(name))
    except (InputError, SafetensorError):
        arrays = _explain_sample(run, event, jobs, progress)
        with suppress(InputError):  # a read-only run can still be explained
            write_whole(run.folder.path / name, safetensors.save(arrays))
    reasons = Reasons(explained_variables(run.model), *(arrays[field] for field in _STORED))
    return Drivers(arrays["position"], reasons)


def _explain_sample(run: Run, event: int, jobs: int, progress: Progress) -> Arrays:
    held_out = run.predictions
    size = int(np.clip(MOST_VALUES // len(run.model.cohort.variables), 30, MOST_PATIENTS))
    if not run.job.recipe.family.exportable or run.job.recipe.pca:  # these have no short cut
        size //= 3
    sample = np.sort(np.random.default_rng(0).permutation(len(held_out.position))[:size])
    folds = np.unique(held_out.fold[sample])
    positions = [held_out.position[sample[held_out.fold[sample] == fold]] for fold in folds]
    parts = []
    for done, (fold, rows) in enumerate(zip(folds, positions, strict=True)):

        def overall(stage: Event, done: int = done) -> None:
            if isinstance(stage, Stage):
                progress(stage.but(share=(done + stage.share) / len(folds)))

        parts.append(
            Explainer(run.fold_model(int(fold)), event).reasons(
                run.cohort.patients, rows, jobs, overall
            )
        )
    arrays = {field: np.concatenate([getattr(part, field) for part in parts]) for field in _STORED}
    return arrays | {"position": np.concatenate(positions)}
