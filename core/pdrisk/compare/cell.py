"""A cell: one contender, trained and tested on one split. It reads and writes no file."""

import threading
import time
from typing import NamedTuple

from pydantic import Field

from pdrisk.cohort.cohort import Cohort, judged_classes
from pdrisk.compare.measures import Curves, figures, mean_auc
from pdrisk.compare.plan import Plan
from pdrisk.errors import InputError
from pdrisk.frozen import Frozen
from pdrisk.processes import Watch
from pdrisk.progress import Event, Generation, Stopped
from pdrisk.study.fit import fit
from pdrisk.study.libraries import load_libraries, ready_to_train
from pdrisk.study.validation import predict_rows

_importing = threading.Lock()  # a Dask worker may run cells on several threads


class Step(NamedTuple):
    """One more point of a cell's convergence curve."""

    contender: int
    repeat: int
    evaluations: int
    best_loss: float


def unwatched(step: Step | None) -> None:
    """For a cell whose curve is only seen once it is done."""


class Cell(Frozen):
    contender: int
    repeat: int
    error: str = ""
    figures: dict[int, dict[str, float]] = Field(default_factory=dict)  # by class
    curves: dict[int, Curves] = Field(default_factory=dict)
    steps: list[Step] = Field(default_factory=list)
    networks_trained: int = 0


def run_cell(
    cohort: Cohort, plan: Plan, contender: int, repeat: int, watch: Watch = unwatched
) -> Cell:
    """A failure is a result too, so that it costs no other cell."""
    try:
        return _measured(cohort, plan, contender, repeat, watch)
    except Stopped:
        raise
    except Exception as error:
        return failed_cell(contender, repeat, error)


def failed_cell(contender: int, repeat: int, error: BaseException) -> Cell:
    # Any other exception's own message may quote the cohort.
    known = isinstance(error, InputError)
    message = str(error) if known else f"Training ended unexpectedly ({type(error).__name__})."
    return Cell(contender=contender, repeat=repeat, error=message)


def _measured(cohort: Cohort, plan: Plan, contender: int, repeat: int, watch: Watch) -> Cell:
    recipe, steps = plan.contenders[contender].recipe, []

    def follow(event: Event) -> None:
        if isinstance(event, Generation) and recipe.optimizer != "none":
            steps.append(Step(contender, repeat, event.evaluations, event.best_loss))
            watch(steps[-1])
        else:
            watch(None)

    split = plan.split(cohort, repeat, recipe.training_share)
    with _importing:
        load_libraries([recipe.family])
    with ready_to_train(recipe.family):
        started = time.thread_time()
        model = fit(cohort.take(split.training), recipe, repeat, 1, follow)
        seconds = time.thread_time() - started
        predictions = predict_rows(cohort, [model], [split.held_out])
        whole = {"auc": mean_auc(predictions), "seconds": seconds}
        risks = {event: predictions.of(event) for event in judged_classes(len(cohort.classes))}
        shares = cohort.class_shares
        return Cell(
            contender=contender,
            repeat=repeat,
            figures={k: whole | figures(one, model.threshold(k)) for k, one in risks.items()},
            curves={k: Curves.of(one, shares[k], len(cohort)) for k, one in risks.items()},
            steps=steps,
            networks_trained=model.networks_trained,
        )
