"""A rough idea of how long training will take, for the user to choose an effort by."""

from pdrisk.cohort.cohort import Cohort
from pdrisk.models.families.family import Family
from pdrisk.training.bagging import BAG_FOLDS
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import OUTER_FOLDS, chosen_validation
from pdrisk.training.tuning import inner_folds, searches_each_fold

USUAL_WIDTH = 24


def expected_seconds(cohort: Cohort, recipe: Recipe, jobs: int) -> float:
    rows = round(len(cohort) * recipe.training_share)
    size = rows * (len(cohort.patients.variables) + 10) / 1e5

    def one_model(family: Family) -> float:
        return family.seconds[0] + family.seconds[1] * size

    folds = BAG_FOLDS if searches_each_fold(rows, recipe) else inner_folds(rows, recipe)
    searched = 0 if recipe.optimizer == "none" else recipe.budget.candidates * folds
    width = max(1, recipe.fixed.get("width", USUAL_WIDTH) / USUAL_WIDTH) ** 1.4
    # Bagged models are not raced, and so train about twice as long.
    fit = (searched + 2 * BAG_FOLDS * recipe.family.bagged) * one_model(recipe.family) * width
    fit += BAG_FOLDS * sum(
        one_model(partner.family)
        for partner in recipe.family.partners(rows, recipe.learns_hazards(cohort))
    )
    fit += recipe.dependency_map * (folds + BAG_FOLDS) * (0.08 + 0.25 * min(size, 4))
    fits = 1 if chosen_validation(cohort, recipe) in ("holdout", "temporal") else OUTER_FOLDS + 1
    return 1 + fits * fit / (1.3 if jobs > 1 else 1)
