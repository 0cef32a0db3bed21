"""Everything that decides how a model is made, apart from the cohort."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.features.encoder import Inputs, Scaling
from pdrisk.models import MODELS
from pdrisk.models.families.family import Family
from pdrisk.models.families.points import MOST_VARIABLES
from pdrisk.search import OPTIMIZERS
from pdrisk.support.frozen import Frozen
from pdrisk.support.phrases import counted

EffortName = Literal["quick", "standard", "thorough"]
ValidationName = Literal["auto", "nested", "holdout", "centre", "temporal"]
Loss = Literal["plain", "weighted"]


@dataclass(frozen=True)
class Effort:
    population: int
    candidates: int
    inner_folds: int
    epochs: int


EFFORTS: dict[EffortName, Effort] = {
    "quick": Effort(8, 48, 3, 40),
    "standard": Effort(16, 160, 3, 60),
    "thorough": Effort(30, 600, 5, 100),
}


class Description(NamedTuple):
    title: str
    summary: str


# `none` and `poa` do not search the cube, so search/ does not hold them.
OPTIMIZER_TEXTS: dict[str, Description] = {
    **{name: Description(entry.title, entry.summary) for name, entry in OPTIMIZERS.items()},
    "poa": Description(
        "Population of networks (POA)",
        "Trains several networks, and restarts the weaker ones near the best. Optuna tunes the rest.",
    ),
    "none": Description("No tuning", "Trains once, with settings that usually do well."),
}


def optimizers_for(model: str) -> list[str]:
    return [name for name in OPTIMIZER_TEXTS if name != "poa" or MODELS[model].neural]


def why_unsuited(family: Family, cohort: Cohort) -> str:
    """Empty if the model can be trained on this cohort."""
    if family.sequential and not cohort.schedule.repeats:
        return "It reads each patient's episodes in order, and this cohort has no episodes."
    if family.learns == "only hazards" and cohort.follow_up is None:
        return (
            "It learns from how long each patient was followed, and this cohort has no follow-up."
        )
    if family.scaling == "steps" and len(cohort.classes) > 2:
        return "It gives the risk of one event, and this outcome has several classes."
    return ""


class Recipe(Frozen):
    model: str = "blend"
    optimizer: str = "gwm"
    effort: EffortName = "standard"
    validation: ValidationName = "auto"
    loss: Loss = "plain"
    seed: int = Field(default=0, ge=0)

    scaling: Scaling | None = None  # None: the model's own choice
    missing: Literal["impute", "delete"] = "impute"  # deletion applies to training rows only
    inputs: Inputs = "local"
    pca: bool = False
    dependency_map: bool = False
    most_variables: int | None = Field(default=None, ge=1, le=100)  # chosen one at a time
    feature_mask: bool = False  # the optimizer chooses the variables, or the components

    population: int | None = Field(default=None, ge=8, le=200)  # None: from the effort
    candidates: int | None = Field(default=None, ge=1, le=10_000)
    epochs: int | None = Field(default=None, ge=1, le=2000)
    fixed: dict[str, bool | int | float] = Field(default_factory=dict)  # settings not to search
    training_share: float = Field(default=0.8, ge=0.2, le=0.9)  # for holdout and temporal
    threshold: Literal["youden", "lower"] = "youden"  # "lower": of Youden's and 0.5
    preset: str | None = None

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        for part, name, known in (
            ("model", self.model, MODELS),
            ("optimizer", self.optimizer, OPTIMIZER_TEXTS),
        ):
            if name not in known:
                raise InputError(f"There is no {part} {name!r}. Choose from: {', '.join(known)}.")
        if self.optimizer not in optimizers_for(self.model):
            raise InputError(
                f"poa trains the weights of a neural network, and {self.model!r} has none. "
                "Choose another optimizer, or the model network, dbn or lstm."
            )
        if self.family.learns == "only hazards" and self.loss == "weighted":
            raise InputError(
                f"{self.family.title} has no classes to weigh. Use the plain loss.", "loss"
            )
        if self.model == "dbn" and self.scaling not in (None, "minmax"):
            raise InputError("A belief network needs inputs from 0 to 1. Use minmax scaling.")
        if self.model == "points" and (
            self.scaling
            or self.pca
            or self.inputs != "local"
            or self.variables_allowed > MOST_VARIABLES
        ):
            raise InputError(
                f"A points score reads up to {MOST_VARIABLES} of the patient's own values, with "
                "no other scaling and no PCA."
            )
        if self.most_variables and (self.pca or not self.family.printable):
            raise InputError(
                "The most variables can be set for logistic, cox and points, without PCA.",
                "most_variables",
            )
        for name, value in self.fixed.items():
            self.family.check_setting(name, value)
        return self

    @property
    def family(self) -> Family:
        return MODELS[self.model]

    @property
    def variables_allowed(self) -> int:
        """0 for all."""
        return self.most_variables or (MOST_VARIABLES if self.model == "points" else 0)

    @property
    def budget(self) -> Effort:
        effort = EFFORTS[self.effort]
        return Effort(
            self.population or effort.population,
            self.candidates or effort.candidates,
            effort.inner_folds,
            self.epochs or effort.epochs,
        )

    @property
    def title(self) -> str:
        few = f", up to {counted(self.most_variables, 'variable')}" if self.most_variables else ""
        return f"{self.family.title}{few} · {OPTIMIZER_TEXTS[self.optimizer].title}"

    @property
    def can_learn_hazards(self) -> bool:
        """The papers' presets, and a weighted loss, stay a yes or no at the main horizon."""
        plain = self.family.learns == "hazards" and self.preset is None and self.loss == "plain"
        return plain or self.family.learns == "only hazards"

    def learns_hazards(self, cohort: Cohort) -> bool:
        return cohort.follow_up is not None and self.can_learn_hazards

    def loss_title(self, followed: bool) -> str:
        if followed and self.can_learn_hazards:
            return "hazard loss"
        return "weighted log loss" if self.loss == "weighted" else "log loss"

    def baseline(self, model: str) -> "Recipe":
        """A ridge regression on the same splits."""
        return Recipe(
            model=model,
            optimizer="random",
            effort="quick",
            candidates=12,
            validation=self.validation,
            training_share=self.training_share,
            seed=self.seed,
        )
