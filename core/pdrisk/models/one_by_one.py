"""Training for the families whose library fits one model at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.models.family import Examples, Member, Team, Trained, Trainer, Training
from pdrisk.models.predictors import AnyPredictor
from pdrisk.parallel import side_by_side
from pdrisk.progress import Pulse
from pdrisk.search.space import Settings


@dataclass(frozen=True)
class Sample:
    """A member's training rows."""

    inputs: Floats  # not yet scaled
    outcome: Ints
    weight: Floats
    classes: int
    scale: Floats
    seed: int

    @property
    def scaled(self) -> Floats:
        return self.inputs * self.scale

    @property
    def kept(self) -> Ints:
        return np.flatnonzero(self.scale)


def one_by_one(
    fit: Callable[[Sample, Settings], AnyPredictor], most_rows: int | None = None
) -> Trainer:
    """`most_rows` caps the training rows of a family whose cost grows with their square."""

    def train(examples: Examples, teams: Sequence[Team], training: Training) -> list[list[Trained]]:
        seed = int(training.rng.integers(2**31))

        def train_member(member: Member) -> Trained:
            training.progress(Pulse())
            rows, weight = _at_most(most_rows, member.fold.training, examples, seed)
            sample = Sample(
                examples.inputs[rows],
                examples.outcome[rows],
                weight,
                examples.classes,
                member.scale,
                seed,
            )
            predictor = fit(sample, member.settings)
            log_odds = predictor.log_odds(examples.inputs[member.fold.validation])
            return Trained(lambda: predictor, log_odds)

        tasks = [partial(train_member, member) for team in teams for member in team]
        trained = iter(side_by_side(tasks, training.jobs))
        return [[next(trained) for _ in team] for team in teams]

    return train


def _at_most(most: int | None, rows: Ints, examples: Examples, seed: int) -> tuple[Ints, Floats]:
    """Thin the commoner classes, and weigh the rows that stay to stand for those that go."""
    if most is None or len(rows) <= most:
        return rows, examples.weight[rows]
    outcome = examples.outcome[rows]
    chance = np.minimum(1, most / examples.classes / np.bincount(outcome)[outcome])
    stays = np.random.default_rng(seed).random(len(rows)) < chance
    weight = (examples.weight[rows] / chance)[stays]
    return rows[stays], weight / weight.mean()
