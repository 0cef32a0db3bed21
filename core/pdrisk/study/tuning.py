"""The search: the optimizer asks, the model family trains, and validation losses are told."""

from dataclasses import dataclass

import numpy as np

from pdrisk.arrays import Floats, Ints
from pdrisk.models.family import Trained
from pdrisk.models.log_odds import row_losses
from pdrisk.progress import Generation, Stage
from pdrisk.search import OPTIMIZERS
from pdrisk.search.optimizer import Optimizer
from pdrisk.search.space import Settings
from pdrisk.study.recipe import Recipe
from pdrisk.study.workbench import Workbench

ROWS_FOR_ONE_SPLIT = 5000
SEARCH_SHARE = 0.8  # of a fit's progress bar


@dataclass(frozen=True)
class Tried:
    """Every candidate, with its weighted loss on each validation row."""

    settings: list[Settings]
    rows: Ints
    losses: Floats  # (candidates, rows); infinite for a candidate that diverged

    def best(self, count: int, without: Ints | None = None) -> list[Settings]:
        """The best distinct candidates, judged without some rows if need be."""
        judged = np.ones(len(self.rows), bool) if without is None else ~np.isin(self.rows, without)
        best: list[Settings] = []
        for candidate in np.argsort(self.losses[:, judged].sum(axis=1), kind="stable"):
            if self.settings[candidate] not in best and len(best) < count:
                best.append(self.settings[candidate])
        return best


def inner_folds(rows: int, recipe: Recipe) -> int:
    """An LSTM costs several times more for each row, so it makes do with one split sooner."""
    enough = ROWS_FOR_ONE_SPLIT / (2 if recipe.family.sequential else 1)
    return 1 if rows > enough else recipe.budget.inner_folds


def tune(bench: Workbench) -> Tried:
    space = bench.space
    count = inner_folds(len(bench.cohort), bench.recipe)
    folds = bench.folds(count) if count > 1 else bench.folds(4, used=1)
    rows = np.concatenate([fold.validation for fold in folds])
    optimizer = _optimizer(bench)
    tried: list[Settings] = []
    row_loss: list[Floats] = []
    losses: list[float] = []
    while not optimizer.done:
        asked = [space.decode(point) for point in optimizer.ask()]
        # The untuned settings join the last batch, so that an unlucky search cannot end far below them.
        is_last = optimizer.told + len(asked) == optimizer.budget
        batch = [*asked, space.defaults] if is_last else asked
        fresh = [
            one for place, one in enumerate(batch) if one not in tried and one not in batch[:place]
        ]
        if fresh:
            teams = [[bench.member(settings, fold) for fold in folds] for settings in fresh]
            row_loss += [_losses(bench, team, rows) for team in bench.train(teams, race=True)]
            losses += [float(one.sum()) for one in row_loss[len(tried) :]]
            tried += fresh
        told = np.array([losses[tried.index(settings)] for settings in asked])
        optimizer.tell(told)
        bench.progress(
            Generation(
                evaluations=optimizer.told * bench.flock,
                budget=optimizer.budget * bench.flock,
                losses=told[np.isfinite(told)].tolist(),
                best_loss=min(losses),
                best_settings=shown(tried[int(np.argmin(losses))]),
                kept=bench.kept_shares(
                    [bench.member(one, fold) for one in asked for fold in folds]
                ),
            )
        )
        bench.progress(
            Stage(name="Searching", share=SEARCH_SHARE * optimizer.told / optimizer.budget)
        )
    return Tried(tried, rows, np.array(row_loss))


def _optimizer(bench: Workbench) -> Optimizer:
    """Each network of a POA flock counts as an evaluation, so all train as many networks."""
    name, budget = bench.recipe.optimizer, bench.recipe.budget
    return OPTIMIZERS["optuna" if name == "poa" else name].build(
        bench.space.size,
        budget.population // bench.flock,
        max(1, budget.candidates // bench.flock),
        bench.rng.spawn(1)[0],
    )


def _losses(bench: Workbench, team: list[Trained], rows: Ints) -> Floats:
    if not team:
        return np.full(len(rows), np.inf, np.float32)
    weight = bench.examples.weight[rows]
    losses = row_losses(
        np.concatenate([member.log_odds for member in team]), bench.examples.outcome[rows]
    )
    return (losses * weight / weight.sum()).astype(np.float32)


def shown(settings: Settings) -> Settings:
    return {name: value for name, value in settings.items() if name != "mask"}
