"""A comparison's cells so far, as tables and curves."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdrisk.compare.cell import MEASURES, Cell, Curves, Cut, SearchStep, column
from pdrisk.compare.plan import Plan
from pdrisk.compare.significance import PairwiseTest, pairwise_over_splits, share_estimate
from pdrisk.compare.standings import Standings


@dataclass(frozen=True)
class Results:
    plan: Plan
    cells: Sequence[Cell]
    event: int  # the class that is set against the rest, for all but the AUC

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a cell. Repeats count from 1."""
        rows = []
        for cell in self.cells:
            one = self.plan.contenders[cell.contender]
            rows.append(
                {
                    "contender": one.name,
                    "model": one.recipe.model,
                    "optimizer": one.recipe.optimizer,
                    "repeat": cell.repeat + 1,
                    "error": cell.error,
                    **cell.figures.get(self.event, {}),
                    "networks_trained": cell.networks_trained,
                }
            )
        return pd.DataFrame(rows)

    def scores(self, measure: str = "auc") -> pd.DataFrame:
        """Repeats by contenders, with NaN for a cell that has failed or is yet to come."""
        values = np.full((self.plan.repeats, len(self.plan.contenders)), np.nan)
        for cell in self.cells:
            if not cell.error:
                values[cell.repeat, cell.contender] = cell.figures[self.event][measure]
        return pd.DataFrame(values, columns=self.plan.names)

    @cached_property
    def ranking(self) -> list[str]:
        """By AUC against each split's average, so that missing a hard split gains nothing."""
        scores = self.scores()
        lead = scores.sub(scores.mean(axis=1), axis=0).mean().round(12)
        return list(lead.sort_values(ascending=False, kind="stable").index)

    def leaderboard(self, cut: Cut = "") -> pd.DataFrame:
        """Each measure's mean and, as `_sd`, its spread, over the splits that all have had.

        The best AUC is first. A contender that failed on a split had another test, and goes last.
        """
        shared = self.whole_repeats or [0]
        failed = [cell.contender for cell in self.cells if cell.error and cell.repeat in shared]
        board = {
            "model": [one.recipe.model for one in self.plan.contenders],
            "optimizer": [one.recipe.optimizer for one in self.plan.contenders],
            "repeats": self.scores("seconds").loc[shared].count(),
            "failed": [failed.count(one) for one in range(len(self.plan.contenders))],
        }
        for measure in MEASURES:
            scores = self.scores(column(measure, cut)).loc[shared]
            board |= {measure: scores.mean(), f"{measure}_sd": scores.std()}
        rows = pd.DataFrame(board, self.plan.names).loc[self.ranking]
        rows = rows.iloc[np.lexsort((-rows["auc"].round(12).fillna(0), rows["failed"] > 0))]
        return rows.reset_index(names="contender")

    @cached_property
    def pairwise_tests(self) -> list[PairwiseTest]:
        """Every pair, on AUC: one measure that is fixed beforehand leaves no room to pick."""
        return pairwise_over_splits(self.scores()[self.ranking])

    @cached_property
    def verdict(self) -> Standings:
        scores = self.scores()
        aucs = {name: share_estimate(scores[name].to_numpy()) for name in self.ranking}
        return Standings.of(aucs, self.pairwise_tests, self.plan.baseline, self.plan.random_twins)

    def failures(self) -> list[str]:
        repeats: dict[tuple[int, str], list[str]] = {}
        for cell in self.cells:
            if cell.error:
                repeats.setdefault((cell.contender, cell.error), []).append(str(cell.repeat + 1))
        return [
            f"{self.plan.names[one]} failed on split {', '.join(failed)}: {error}"
            for (one, error), failed in repeats.items()
        ]

    def curves(self) -> dict[str, Curves]:
        """Averaged over the splits."""
        each: dict[str, list[Curves]] = {name: [] for name in self.plan.names}
        for cell in self.cells:
            if not cell.error:
                each[self.plan.names[cell.contender]].append(cell.curves[self.event])
        return {name: Curves.mean(splits) for name, splits in each.items() if splits}

    @property
    def whole_repeats(self) -> list[int]:
        """Those in which every contender has had its turn."""
        done = np.bincount([cell.repeat for cell in self.cells], minlength=self.plan.repeats)
        return np.flatnonzero(done == len(self.plan.contenders)).tolist()

    def convergence(
        self, repeats: Sequence[int], under_way: Iterable[SearchStep] = ()
    ) -> pd.DataFrame:
        """The best validation loss so far, averaged over repeats: evaluations by contenders."""
        steps = {*under_way, *(step for cell in self.cells for step in cell.steps)}
        chosen = sorted(step for step in steps if step.repeat in repeats)
        curves = {}
        for contender, own in pd.DataFrame(chosen, columns=SearchStep._fields).groupby("contender"):
            by_repeat = own.pivot_table("best_loss", "evaluations", "repeat")
            # Some optimizers ask for batches of other sizes in each repeat.
            curves[self.plan.names[contender]] = by_repeat.ffill().dropna().mean(axis=1)
        return pd.DataFrame(curves).sort_index().rename_axis("evaluations")


def pairwise_table(pairwise_tests: Sequence[PairwiseTest]) -> pd.DataFrame:
    rows = [
        asdict(pair)
        | {"difference": pair.difference.value, "low": pair.difference.low}
        | {"high": pair.difference.high, "result": pair.result}
        for pair in pairwise_tests
    ]
    first = ["first", "second", "result", "difference", "low", "high", "shared"]
    return pd.DataFrame(rows, columns=[*first, "p", "p_holm", "wilcoxon_p", "wilcoxon_p_holm"])


def mean_and_sd(board: pd.DataFrame, measure: str) -> list[str]:
    """A leaderboard's column as text."""
    text = MEASURES[measure].text
    return [
        text(mean) + ("" if np.isnan(sd) else f" ± {text(sd)}")
        for mean, sd in zip(board[measure], board[f"{measure}_sd"], strict=True)
    ]
