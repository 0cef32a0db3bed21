"""The search: the optimizer asks, the model family trains, and validation losses are told."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pdrisk.models.families.family import Fold
from pdrisk.progress import Generation, Stage
from pdrisk.search import OPTIMIZERS
from pdrisk.search.optimizer import Optimizer
from pdrisk.search.space import Settings
from pdrisk.training.context import FitContext
from pdrisk.training.recipe import Recipe

ROWS_FOR_ONE_SPLIT = 5000
SEARCH_SHARE = 0.8  # of a fit's progress bar


def inner_folds(rows: int, recipe: Recipe) -> int:
    """An LSTM costs several times more for each row, so it makes do with one split sooner."""
    enough = ROWS_FOR_ONE_SPLIT / (2 if recipe.family.sequential else 1)
    return 1 if rows > enough else recipe.budget.inner_folds


def searches_each_fold(rows: int, recipe: Recipe) -> bool:
    """Whether each of the bag's folds needs a search of its own.

    On few rows a mask fits the noise of those that judged it. If they then taught the calibrator,
    the risks would be too extreme. Under a dependency map it has too little say for that.
    """
    return recipe.feature_mask and not recipe.dependency_map and inner_folds(rows, recipe) > 1


class Search:
    def __init__(self, context: FitContext, folds: list[Fold]) -> None:
        self.context, self.folds, self.optimizer = context, folds, _optimizer(context)
        self.tried: list[Settings] = []
        self.losses: list[float] = []  # infinite for a candidate that diverged

    def best(self, count: int) -> list[Settings]:
        return [self.tried[place] for place in np.argsort(self.losses, kind="stable")[:count]]

    def step(self) -> Generation:
        """Ask for one batch, train it, and tell."""
        context, optimizer = self.context, self.optimizer
        asked = [context.space.decode(point) for point in optimizer.ask()]
        # The untuned settings join the last batch, so that an unlucky search cannot end far below them.
        is_last = optimizer.told + len(asked) == optimizer.budget
        self._try([*asked, context.space.defaults] if is_last else asked)
        told = np.array([self.losses[self.tried.index(settings)] for settings in asked])
        optimizer.tell(told)
        return Generation(
            evaluations=optimizer.told * context.flock,
            budget=optimizer.budget * context.flock,
            losses=told[np.isfinite(told)].tolist(),
            best_loss=min(self.losses),
            best_settings=shown(self.best(1)[0]),
            kept=context.kept_shares([context.member(one, k) for one in asked for k in self.folds]),
        )

    def _try(self, batch: list[Settings]) -> None:
        fresh = [one for place, one in enumerate(batch) if one not in self.tried + batch[:place]]
        if fresh:
            teams = [[self.context.member(one, fold) for fold in self.folds] for one in fresh]
            for team in self.context.train(teams, race=True):
                loss = self.context.examples.team_loss(team, self.folds)
                self.losses.append(float(np.float32(loss)))
            self.tried += fresh


def tune(context: FitContext, bag_folds: Sequence[Fold] = ()) -> list[Search]:
    """One search, or one inside each of `bag_folds`. They take turns, and the first is on show."""
    count = inner_folds(len(context.cohort), context.recipe)
    folds = partial(context.folds, searching=True)
    splits = [folds(4, used=1, without=fold.validation) for fold in bag_folds]
    splits = splits or [folds(count) if count > 1 else folds(4, used=1)]
    searches = [Search(context, folds) for folds in splits]
    while unfinished := [search for search in searches if not search.optimizer.done]:
        for search in unfinished:
            generation = search.step()
            if search is searches[0]:
                context.progress(generation)
        done = np.mean([search.optimizer.progress for search in searches])
        context.progress(Stage(name="Searching", share=SEARCH_SHARE * done))
    return searches


def _optimizer(context: FitContext) -> Optimizer:
    """Each network of a POA flock counts as an evaluation, so all train as many networks."""
    name, budget = context.recipe.optimizer, context.recipe.budget
    return OPTIMIZERS["optuna" if name == "poa" else name].build(
        context.space.size,
        budget.population // context.flock,
        max(1, budget.candidates // context.flock),
        context.rng.spawn(1)[0],
    )


def shown(settings: Settings) -> Settings:
    return {name: value for name, value in settings.items() if name != "mask"}
