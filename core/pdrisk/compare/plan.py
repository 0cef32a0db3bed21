"""Who is compared, and on which splits."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.frozen import Frozen
from pdrisk.study.recipe import Recipe
from pdrisk.study.splits import Split, deal, outer_splits

TRAINING_SHARE = 0.8
REPEATS = 10
MOST_REPEATS = 100
LOGISTIC = "Logistic regression"
_SHARED = {"effort", "validation", "seed", "population", "candidates", "epochs"}


class Contender(Frozen):
    name: str
    recipe: Recipe


class Plan(Frozen):
    title: str
    contenders: tuple[Contender, ...] = Field(min_length=2)
    repeats: int = Field(default=REPEATS, ge=1, le=MOST_REPEATS)
    seed: int = Field(default=0, ge=0)  # of the splits; each recipe has its own for training
    study: str | None = None
    skipped: tuple[str, ...] = ()  # what was asked for but has no meaning, each with its reason

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len(set(self.names)) < len(self.contenders):
            raise InputError("Two contenders have one name. Give each its own.")
        return self

    @property
    def names(self) -> list[str]:
        return [contender.name for contender in self.contenders]

    @property
    def places(self) -> list[tuple[int, int]]:
        """Each cell's contender and repeat, a split at a time, so that early results are paired."""
        return [(one, repeat) for repeat in range(self.repeats) for one in range(len(self.names))]

    @property
    def yardstick(self) -> str | None:
        """Logistic regression, with none of a study's changes."""
        for one in self.contenders:
            choices = one.recipe.model_dump(exclude_defaults=True, exclude=_SHARED)
            if choices == {"model": "logistic", "optimizer": "random"}:
                return one.name
        return None

    @property
    def random_twins(self) -> dict[str, str]:
        """For each contender that an optimizer tunes, the same one under random search."""
        return {
            one.name: twin.name
            for one in self.contenders
            for twin in self.contenders
            if one.recipe.optimizer not in ("random", "none")
            and twin.recipe == one.recipe.but(optimizer="random")
        }

    def extent(self, done: int) -> str:
        return f"{done:,} of {len(self.places):,} models tested"

    def split(self, cohort: Cohort, repeat: int, training_share: float = TRAINING_SHARE) -> Split:
        """Everyone is tested on the same fifth. A smaller share trains on part of the rest."""
        seed = int(np.random.SeedSequence([self.seed, repeat]).generate_state(1)[0])
        try:
            [split] = outer_splits(cohort, Recipe(validation="holdout", seed=seed))
        except InputError as error:
            raise InputError(
                f"Column {cohort.spec.outcome!r} has an outcome too rare for a fifth of its patients "
                "to be held out. Merge it with another, or add patients."
            ) from error
        # Sixteen hands of 5% each; stepping by 7 spreads the kept ones along each stratum.
        hand = deal(cohort.take(split.training), 16, np.random.default_rng(seed)) * 7 % 16
        return Split(split.training[hand < round(20 * training_share)], split.held_out)
