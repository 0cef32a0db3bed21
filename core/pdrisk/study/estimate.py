"""A rough idea of how long training will take, for the user to choose an effort by."""

from pdrisk.cohort.cohort import Cohort
from pdrisk.study.recipe import Recipe
from pdrisk.study.splits import OUTER_FOLDS, chosen_validation


def expected_seconds(cohort: Cohort, recipe: Recipe, jobs: int) -> float:
    fits = 1 if chosen_validation(cohort, recipe) in ("holdout", "temporal") else OUTER_FOLDS + 1
    cells = len(cohort) * (len(cohort.patients.variables) + 20)
    return 2 + fits * recipe.budget.candidates * (0.005 + cells * 2e-7) / min(jobs, 4) ** 0.7
