"""A rough idea of how long training will take, for the user to choose an effort by."""

from math import inf, prod

from pdrisk.cohort.cohort import Cohort
from pdrisk.models.families.family import Family
from pdrisk.search.space import Choice
from pdrisk.training.bagging import BAG_FOLDS
from pdrisk.training.context import FOR_A_BAG
from pdrisk.training.recipe import Recipe
from pdrisk.training.splits import OUTER_FOLDS, chosen_validation, overlap
from pdrisk.training.tuning import inner_folds, searches_each_fold

USUAL_WIDTH = 24
HAZARDS_COST = 1.8  # against a yes or no


def expected_seconds(cohort: Cohort, recipe: Recipe, jobs: int) -> float:
    rows = round(len(cohort) * recipe.training_share)
    size = (
        min(rows, max(FOR_A_BAG, rows / overlap(cohort)))
        * (len(cohort.patients.variables) + 10)
        / 1e5
    )

    hazards = recipe.learns_hazards(cohort)

    def one_model(family: Family) -> float:
        return family.seconds[0] + family.seconds[1] * size * (HAZARDS_COST if hazards else 1)

    folds = BAG_FOLDS if searches_each_fold(rows, recipe) else inner_folds(rows, recipe)
    dimensions = recipe.family.dimensions.values()
    distinct = prod(len(one.options) if isinstance(one, Choice) else inf for one in dimensions)
    candidates = min(recipe.budget.candidates, inf if recipe.feature_mask else distinct)
    searched = 0 if recipe.optimizer == "none" else folds * candidates
    width = max(1, recipe.fixed.get("width", USUAL_WIDTH) / USUAL_WIDTH) ** 1.4
    # Bagged models are not raced, and so train about twice as long.
    fit = (searched + 2 * BAG_FOLDS * recipe.family.bagged) * one_model(recipe.family) * width
    fit += BAG_FOLDS * sum(
        one_model(partner.family) for partner in recipe.family.partners(rows, hazards)
    )
    if recipe.dependency_map:
        fit += (folds + BAG_FOLDS) * (0.08 + 0.25 * min(size, 4))
    fits = 1 if chosen_validation(cohort, recipe) in ("holdout", "temporal") else OUTER_FOLDS + 1
    return 1 + fits * fit / (1.7 if jobs > 1 else 1)
