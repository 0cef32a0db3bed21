"""A fit's training rows, made ready: arrays, folds, and what a candidate's settings select."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.cohort.patients import Variable
from pdrisk.errors import InputError
from pdrisk.features.dependency_map import DependencyMap
from pdrisk.features.encoder import Encoder, Form, Projection
from pdrisk.features.forward import forward
from pdrisk.features.sequences import Sequences
from pdrisk.models.families.family import (
    Family,
    Fold,
    Member,
    Team,
    Trained,
    TrainerOptions,
    TrainingSet,
)
from pdrisk.models.objectives import Classes, Hazards, Objective
from pdrisk.progress import Progress, Pulse
from pdrisk.search.space import Mask, Real, Settings, Space
from pdrisk.support.arrays import Bools, Floats, Ints
from pdrisk.support.parallel import in_threads
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import assign_folds, overlap

POA_FLOCK = 4
# The fewest rows that thinning leaves. A regression is quick, and so can afford more.
FOR_A_SEARCH, FOR_A_BAG, FOR_A_FORMULA = 1000, 2000, 7000


class FitContext:
    def __init__(
        self,
        cohort: Cohort,
        recipe: Recipe,
        rng: np.random.Generator,
        jobs: int,
        progress: Progress,
    ):
        self.cohort, self.recipe, self.rng = cohort, recipe, rng
        self.jobs, self.progress = jobs, progress
        self.flock = POA_FLOCK if recipe.optimizer == "poa" else 1
        self.networks_trained = 0
        self.encoder = Encoder.fit(
            cohort.patients, recipe.scaling or recipe.family.scaling, recipe.inputs
        )
        self.columns = self.encoder(cohort.patients.values).astype(np.float32)
        self.projection = (
            Projection.fit(self.columns, self.encoder.scaling == "minmax") if recipe.pca else None
        )
        inputs = self.columns if self.projection is None else self.projection(self.columns)
        # Selection acts on the variables or, after PCA, on the components.
        self.selectable, self.owner = cohort, self.encoder.owner
        if self.projection is not None:
            self.selectable, self.owner = _as_components(cohort, inputs), np.arange(inputs.shape[1])
        self.names = [variable.name for variable in self.selectable.patients.variables]
        self.hazards = recipe.learns_hazards(cohort)
        target = cohort.target(self.hazards)
        objective: Objective = Classes(count=len(cohort.classes))
        if self.hazards and cohort.follow_up is not None:
            objective = Hazards.of(
                target,
                [one.length for one in cohort.horizons],
                # A prediction that is renewed need not look past its horizons.
                0 if cohort.spec.every else float(f"{cohort.follow_up.end:.2g}"),
            )
        self.examples = TrainingSet(
            inputs,
            target,
            np.ones(len(cohort)) if self.hazards else _training_weight(cohort, recipe),
            objective,
            Sequences.of(cohort.patients) if recipe.family.sequential else None,
            () if recipe.pca else self._categories(),
            None if recipe.pca else self.encoder,
        )
        self.maps: dict[Fold, DependencyMap] = {}
        self._chosen: dict[tuple[Fold, bytes], Bools] = {}

    def _categories(self) -> tuple[Ints, ...]:
        marks = self.encoder.form == Form.EQUALS
        columns = [
            np.flatnonzero(marks & (self.owner == owner))
            for owner, variable in enumerate(self.cohort.patients.variables)
            if variable.kind == "category"
        ]
        return tuple(levels for levels in columns if len(levels))

    @property
    def space(self) -> Space:
        recipe = self.recipe
        dimensions = {
            name: d for name, d in recipe.family.dimensions.items() if name not in recipe.fixed
        }
        if recipe.inputs == "both" and not recipe.pca:
            dimensions["local_weight"] = Real(0.1, 0.9, default=0.5)
        if recipe.feature_mask:
            dimensions["mask"] = Mask(len(self.names))
        return Space(dimensions)

    def folds(
        self,
        n_folds: int,
        used: int | None = None,
        without: Ints | None = None,
        searching: bool = False,
    ) -> list[Fold]:
        """Fresh folds. Selection is repeated in each, so their validation rows have no say in it.

        The patients of `without` are on neither side.
        """
        group, assigned = self.cohort.patients.group, np.full(len(self.cohort), -1)
        inside = np.flatnonzero(~np.isin(group, () if without is None else group[without]))
        remaining = self.cohort if without is None else self.cohort.take(inside)
        assigned[inside] = assign_folds(remaining, n_folds, self.rng)
        sides = [((assigned != k) & (assigned >= 0), assigned == k) for k in range(used or n_folds)]
        known = self.examples.weight > 0
        folds = [
            self._fold(
                np.flatnonzero(known & training), np.flatnonzero(known & judging), k, searching
            )
            for k, (training, judging) in enumerate(sides)
        ]
        for fold in folds:
            if len(np.unique(self.cohort.outcome[fold.training])) < len(self.cohort.classes):
                raise InputError(
                    "One outcome occurs in too few patients to be learnt. Merge it with another, or add patients."
                )
        if self.recipe.dependency_map:
            tasks = [
                partial(self._map, np.flatnonzero(training), rng)
                for (training, _), rng in zip(sides, self.rng.spawn(len(folds)), strict=True)
            ]
            self.maps.update(zip(folds, in_threads(tasks, self.jobs), strict=True))
        return folds

    def _fold(self, training: Ints, validation: Ints, place: int, searching: bool) -> Fold:
        """Predictions less than a horizon apart foresee the same ending, so one speaks for several.

        Each fold of a bag learns from different ones, and is judged on all.
        """
        family = self.recipe.family
        fewest = FOR_A_SEARCH if searching else FOR_A_FORMULA if family.printable else FOR_A_BAG
        step = min(overlap(self.cohort), len(training) // fewest)
        if step < 2 or (family.sequential and not searching):
            return Fold(training, validation)
        if not searching:
            return Fold(training[training % step == place % step], validation)
        training, validation = (rows[rows % step == 0] for rows in (training, validation))
        return Fold(training, validation, step if family.sequential else 1)

    def _map(self, rows: Ints, rng: np.random.Generator) -> DependencyMap:
        self.progress(Pulse())
        return DependencyMap.fit(self.selectable.take(rows), rng)

    def kept(self, settings: Settings, fold: Fold) -> Bools:
        """Under a map, the mask decides only the variables whose worth is in doubt."""
        kept = np.array(settings["mask"]) if "mask" in settings else np.ones(len(self.names), bool)
        if fold in self.maps:
            kept = (kept | self.maps[fold].proven) & self.maps[fold].kept
        kept = kept if kept[self.owner].any() else np.ones_like(kept)
        if not self.recipe.variables_allowed:
            return kept
        if (key := (fold, kept.tobytes())) not in self._chosen:
            self._chosen[key] = self._few(kept, fold.training)
        return self._chosen[key]

    def _few(self, offered: Bools, rows: Ints) -> Bools:
        examples, chosen = self.examples, np.zeros_like(offered)
        owner = np.where(offered[self.owner] & (self.encoder.form != Form.AT_LEAST), self.owner, -1)
        steps = forward(
            examples.inputs[rows], owner, examples.target.take(rows), examples.weight[rows]
        )
        for variable, adds in islice(steps, self.recipe.variables_allowed):
            if chosen.any() and not adds:
                break
            chosen[variable] = True
        return chosen

    def whole(self) -> Fold:
        """For one model of all the rows. It is judged on none."""
        rows = np.flatnonzero(self.examples.weight > 0)
        fold = Fold(rows, rows[:1])
        if self.recipe.dependency_map:
            self.maps[fold] = self._map(np.arange(len(self.cohort)), self.rng)
        return fold

    def kept_shares(self, members: Sequence[Member]) -> dict[str, float]:
        """How many of the members read each variable; empty if the recipe selects none."""
        if not (
            self.recipe.feature_mask or self.recipe.dependency_map or self.recipe.variables_allowed
        ):
            return {}
        shares = np.mean([self.kept(member.settings, member.fold) for member in members], axis=0)
        return dict(zip(self.names, shares.round(3).tolist(), strict=True))

    def member(self, settings: Settings, fold: Fold, family: Family | None = None) -> Member:
        scale = self.kept(settings, fold)[self.owner].astype(np.float32)
        if "local_weight" in settings:
            local = settings["local_weight"]
            scale *= 2 * np.where(self.encoder.is_global, 1 - local, local)
        others = family.defaults if family else self.recipe.family.defaults | self.recipe.fixed
        return Member(others | settings, fold, scale)

    def train(self, teams: Sequence[Team], race: bool = False) -> list[list[Trained]]:
        family = self.recipe.family
        if family.neural:
            self.networks_trained += self.flock * sum(map(len, teams))
        return family.train(self.examples, teams, self.training(race))

    def training(self, race: bool = False) -> TrainerOptions:
        return TrainerOptions(
            self.rng.spawn(1)[0],
            self.recipe.budget.epochs,
            self.jobs,
            race,
            self.flock,
            self.progress,
        )


def _training_weight(cohort: Cohort, recipe: Recipe) -> Floats:
    weight = cohort.weight
    if recipe.loss == "weighted":
        weight = weight / np.bincount(cohort.outcome, weight)[cohort.outcome]
    return weight / weight[weight > 0].mean()


def _as_components(cohort: Cohort, components: Floats) -> Cohort:
    variables = tuple(
        Variable(name=f"Component {k + 1}", kind="number") for k in range(components.shape[1])
    )
    return replace(
        cohort, patients=replace(cohort.patients, variables=variables, values=components)
    )
