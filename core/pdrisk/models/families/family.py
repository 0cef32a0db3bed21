"""What a model family is given to train, what it gives back, and the plainest way to train one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from pdrisk.cohort.cohort import Target
from pdrisk.errors import InputError
from pdrisk.features.encoder import Encoder, Scaling
from pdrisk.features.sequences import Sequences
from pdrisk.models.fitted import AnyFittedModel
from pdrisk.models.objectives import Classes, Objective
from pdrisk.progress import Progress, Pulse, silent
from pdrisk.search.space import Dimension, Real, Settings, Space
from pdrisk.support.arrays import Floats, Ints
from pdrisk.support.parallel import in_threads

_MAY_BE_ZERO = ("dropout", "sparsity", "skip", "batch")
_LARGEST_SETTING = 4096


@dataclass(frozen=True)
class TrainingSet:
    inputs: Floats  # (rows, inputs), float32
    target: Target
    weight: Floats  # for censoring and, under a weighted loss, for the class; 1 on average
    objective: Objective
    sequences: Sequences | None = None
    categories: tuple[Ints, ...] = ()  # for each category, the inputs that mark its levels
    encoder: Encoder | None = None  # unless the inputs are principal components
    word_vectors: dict["Fold", Floats] = field(default_factory=dict)  # filled as folds ask

    @cached_property
    def targets(self) -> Floats:
        """As the objective's loss takes them."""
        return self.objective.targets(self.target)

    def mean_loss(self, margins: Floats, rows: Ints) -> float:
        losses = self.objective.losses(margins.T.astype(float), self.targets[rows].T)
        return float(np.average(losses, weights=self.weight[rows]))

    def team_loss(self, team: list["Trained"], folds: list["Fold"]) -> float:
        rows = np.concatenate([fold.validation for fold in folds])
        return self.mean_loss(out_of_fold(team), rows) if team else np.inf


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions in the examples. Rows that weigh nothing are in neither list."""

    training: Ints
    validation: Ints
    stands_for: int = 1  # each training row, for so many rows of the final models


@dataclass(frozen=True)
class Member:
    """One model to train."""

    settings: Settings
    fold: Fold
    scale: Floats  # (inputs,) multiplies each input; 0 leaves it out


# One candidate on each fold. A team stops at one epoch, chosen on all its validation rows, which
# is steadier than each member's own choice and flatters those rows far less.
Team = Sequence[Member]


@dataclass(frozen=True)
class Trained:
    fitted_model: Callable[[], AnyFittedModel]  # most candidates are never kept, so never converted
    margins: Floats  # on the member's validation rows


def out_of_fold(team: list[Trained]) -> Floats:
    return np.concatenate([member.margins for member in team])


@dataclass(frozen=True)
class TrainerOptions:
    rng: np.random.Generator
    epochs: int
    jobs: int = 1
    race: bool = False  # end the teams that fall behind
    flock: int = 1  # above 1, POA trains this many networks for each member
    progress: Progress = silent


# One list for each team, empty if the team diverged.
Trainer = Callable[[TrainingSet, Sequence[Team], TrainerOptions], list[list[Trained]]]


@dataclass(frozen=True)
class Family:
    title: str
    summary: str
    dimensions: dict[str, Dimension]
    train: Trainer
    constants: Settings = field(default_factory=dict)  # not searched, but a recipe may fix them
    scaling: Scaling = "robust"
    neural: bool = False
    sequential: bool = False  # reads a patient's earlier episodes
    exportable: bool = True
    printable: bool = False  # it has a formula
    bagged: int = 1  # how many of the best candidates are kept
    # With follow-up, "classes" is the yes or no at the main horizon.
    learns: Literal["classes", "hazards", "only hazards"] = "classes"
    partners: Callable[[int, bool], list["Partner"]] = lambda rows, hazards: []
    # About how long one model takes: a fixed part, and a part for each 100,000 values.
    seconds: tuple[float, float] = (0.002, 0.004)
    libraries: tuple[str, ...] = ()  # slow to import, so only loaded for training

    @property
    def defaults(self) -> Settings:
        return self.constants | Space(self.dimensions).defaults

    def check_setting(self, name: str, value: float) -> None:
        """A recipe may fix a setting outside the searched range, but not at a meaningless value."""
        if name not in self.defaults:
            raise InputError(
                f"{self.title} has no setting {name!r}. Its settings are: {', '.join(self.defaults)}."
            )
        is_real = isinstance(self.dimensions.get(name), Real)
        is_count = not is_real and type(self.defaults[name]) is int
        too_low = value < 0 or (value == 0 and name not in _MAY_BE_ZERO)
        highest = 1 if name.endswith("share") else _LARGEST_SETTING
        too_high = value >= 1 if name == "dropout" else value > highest
        if too_low or too_high or (is_count and type(value) is not int):
            raise InputError(f"{name} cannot be {value}. Its default is {self.defaults[name]}.")


class Partner(NamedTuple):
    """Another family that is blended in, with the best of these settings."""

    family: Family
    options: list[Settings]


def with_setting(
    teams: Sequence[Team], name: str, value: Callable[[Settings], object]
) -> list[Team]:
    """The same teams, with one setting worked out from each member's own."""
    return [
        [replace(one, settings=one.settings | {name: value(one.settings)}) for one in team]
        for team in teams
    ]


def in_stacks(
    networks: Callable[[TrainingSet, Team, bool], Any], layers: Callable[[Settings], Sequence[int]]
) -> Trainer:
    """`networks` gives the kind of stack for a team, racing or not. Only then is torch loaded."""

    def train(
        examples: TrainingSet, teams: Sequence[Team], training: TrainerOptions
    ) -> list[list[Trained]]:
        from pdrisk.models.stack.trainer import train_stacks

        build = networks(examples, teams[0], training.race)
        return train_stacks(build, examples, with_setting(teams, "layers", layers), training)

    return train


@dataclass(frozen=True)
class Sample:
    """A member's training rows."""

    inputs: Floats  # not yet scaled
    target: Target
    targets: Floats
    weight: Floats
    objective: Objective
    scale: Floats
    seed: int
    encoder: Encoder | None

    @property
    def outcome(self) -> Ints:
        return self.target.label

    @property
    def classes(self) -> int:
        assert isinstance(self.objective, Classes)
        return self.objective.count

    @property
    def scaled(self) -> Floats:
        return self.inputs * self.scale

    @property
    def kept(self) -> Ints:
        return np.flatnonzero(self.scale)


def one_by_one(
    fit: Callable[[Sample, Settings], AnyFittedModel],
    most_rows: int | None = None,
    racing: Settings | None = None,
) -> Trainer:
    """`most_rows` caps the training rows of a family whose cost grows with their square.

    `racing` are cheaper settings, which rank the candidates of a search as well.
    """

    def train(
        examples: TrainingSet, teams: Sequence[Team], training: TrainerOptions
    ) -> list[list[Trained]]:
        seed = int(training.rng.integers(2**31))

        def train_member(member: Member) -> Trained:
            training.progress(Pulse())
            rows, weight = _at_most(most_rows, member.fold.training, examples, seed)
            sample = Sample(
                examples.inputs[rows],
                examples.target.take(rows),
                examples.targets[rows],
                weight,
                examples.objective,
                member.scale,
                seed,
                examples.encoder,
            )
            cheaper = racing if racing and training.race else {}
            fitted_model = fit(sample, member.settings | cheaper)
            margins = fitted_model.margins(examples.inputs[member.fold.validation])
            return Trained(lambda: fitted_model, margins)

        tasks = [partial(train_member, member) for team in teams for member in team]
        trained = iter(in_threads(tasks, training.jobs))
        return [[next(trained) for _ in team] for team in teams]

    return train


def _at_most(most: int | None, rows: Ints, examples: TrainingSet, seed: int) -> tuple[Ints, Floats]:
    """Thin the commoner classes, and weigh the rows that stay to stand for those that go."""
    if most is None or len(rows) <= most:
        return rows, examples.weight[rows]
    outcome = examples.target.label[rows]
    chance = np.minimum(1, most / (examples.target.label.max() + 1) / np.bincount(outcome)[outcome])
    stays = np.random.default_rng(seed).random(len(rows)) < chance
    weight = (examples.weight[rows] / chance)[stays]
    return rows[stays], weight / weight.mean()
