"""A comparison's results and its plan, in plain text."""

from pdrisk.compare.plan import Plan
from pdrisk.evaluate.difference import Result
from pdrisk.support.phrases import joined
from pdrisk.training.recipe import OPTIMIZER_TEXTS

RESULTS: dict[Result, str] = {
    "better": "better",
    "ahead": "ahead, unproven",
    "tie": "close",
    "behind": "behind, unproven",
    "worse": "worse",
    "untested": "untested",
}


def methods(plan: Plan) -> str:
    """The models and optimizers that it runs, beside the baseline."""
    models = list(dict.fromkeys(recipe.family.title for recipe in plan.rivals))
    searches = dict.fromkeys(recipe.optimizer for recipe in plan.rivals)
    return f"{joined(models)}, under {joined([OPTIMIZER_TEXTS[one].title for one in searches])}"
