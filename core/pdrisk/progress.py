"""Progress events and the stop signal, passed down as one callback."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from pdrisk.support.frozen import Frozen


class _Event(Frozen):
    fit: int = 0  # which of a run's fits; 0 is the model that is kept


class Pulse(_Event):
    """Nothing to show: a chance to stop."""

    kind: Literal["pulse"] = "pulse"


class Stage(_Event):
    kind: Literal["stage"] = "stage"
    name: str
    share: float  # of this fit that is done


class Generation(_Event):
    """The optimizer has been told one more batch of validation losses."""

    kind: Literal["generation"] = "generation"
    evaluations: int
    budget: int
    losses: list[float]  # of this batch's candidates that did not diverge
    best_loss: float
    best_settings: dict[str, Any]
    kept: dict[str, float] = Field(default_factory=dict)  # input → share of the batch keeping it


class Epoch(_Event):
    """The leading candidate of a batch, after one more pass over its training rows."""

    kind: Literal["epoch"] = "epoch"
    epoch: int
    training_loss: float
    validation_loss: float


class Round(_Event):
    """Every network's validation loss in the leading POA population."""

    kind: Literal["round"] = "round"
    round: int
    losses: list[float]


class Reconstruction(_Event):
    """A belief network's error while one layer is pre-trained."""

    kind: Literal["reconstruction"] = "reconstruction"
    layer: int
    epoch: int
    error: float


Event = Annotated[
    Pulse | Stage | Generation | Epoch | Round | Reconstruction, Field(discriminator="kind")
]
Progress = Callable[[Event], None]


def silent(event: Event) -> None:
    """The callback for work that nobody watches."""


def muted(progress: Progress) -> Progress:
    """For work that runs beside the work on show: it can be stopped, but draws nothing."""
    return lambda event: progress(Pulse())
