"""From a user's choices to a plan, with logistic regression and random search always in it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdrisk.cohort.cohort import Cohort
from pdrisk.compare.plan import LOGISTIC, REPEATS, Contender, Plan
from pdrisk.compare.studies import STUDIES, Study
from pdrisk.errors import InputError
from pdrisk.study.recipe import OPTIMIZER_TEXTS, Recipe, optimizers_for
from pdrisk.study.splits import require_every_class

DEFAULT_MODELS = ("network", "tree", "xgboost")


def make_plan(
    cohort: Cohort,
    models: Sequence[str] = (),
    optimizers: Sequence[str] = (),
    study: str | None = None,
    repeats: int = REPEATS,
    seed: int = 0,
    effort: str = "quick",
    **budget: int,
) -> Plan:
    """Raises now whatever would stop it. `budget` is `candidates`, `population` or `epochs`."""
    shared = {"validation": "holdout", "seed": seed, "effort": effort, **budget}
    yardstick = Recipe.checked({"model": "logistic", "optimizer": "random"} | shared)
    chosen = _study(cohort, study) if study else None
    if chosen and chosen.base:
        if models or optimizers:
            raise InputError(
                f"The study {study!r} has its own model and optimizer. Leave out --model and --optimizer."
            )
        recipes, skipped = {"": chosen.base.but(**shared)}, list[str]()
    else:
        models = models or (["network"] if study or optimizers else DEFAULT_MODELS)
        paired, skipped = _pairings(cohort, yardstick, models, optimizers or ["random"])
        recipes = _named(paired, yardstick)
    if study == "learning-curve":
        recipes = {name or one.family.title: one for name, one in recipes.items()}
        recipes[LOGISTIC] = yardstick
    contenders = [
        Contender(
            name=" · ".join(filter(None, (name, variant))) or recipe.family.title,
            recipe=recipe.but(**changes),
        )
        for name, recipe in recipes.items()
        for variant, changes in (chosen.variants if chosen else {"": {}}).items()
    ]
    if all(contender.recipe != yardstick for contender in contenders):
        contenders.append(Contender(name=LOGISTIC, recipe=yardstick))
    if len(contenders) < 2:
        raise InputError("Logistic regression needs a rival. Add another model or optimizer.")
    title = chosen.title if chosen else _title(contenders)
    fields: dict[str, Any] = {"repeats": repeats, "seed": seed, "study": study, "skipped": skipped}
    plan = Plan.checked({"title": title, "contenders": contenders, **fields})
    plan.split(cohort, 0)
    return plan


def _study(cohort: Cohort, name: str) -> Study:
    if name not in STUDIES:
        raise InputError(f"There is no study {name!r}. Choose from: {', '.join(STUDIES)}.")
    if name == "missing":
        complete = np.flatnonzero(~np.isnan(cohort.patients.values).any(axis=1))
        if len(complete) == len(cohort):
            raise InputError("This cohort has no missing values, so there is nothing to delete.")
        require_every_class(
            cohort.take(complete), "Once incomplete rows are deleted", "Fill the gaps in instead."
        )
    return STUDIES[name]


def _pairings(
    cohort: Cohort, yardstick: Recipe, models: Sequence[str], optimizers: Sequence[str]
) -> tuple[list[Recipe], list[str]]:
    """Each model under each optimizer that suits it and under random search; and what was skipped."""
    recipes, skipped, asked_for = [], [], 0
    for name in optimizers:
        yardstick.but(model="network", optimizer=name)  # refuses an unknown name
    for model in dict.fromkeys(models):
        random = yardstick.but(model=model)
        if random.family.sequential and not cohort.episodic:
            skipped.append(f"{random.family.title}: it reads episodes, and this cohort has none.")
            continue
        suited = [name for name in optimizers if name in optimizers_for(model)]
        skipped += [
            f"{random.family.title} with {name}: it has no network weights for {name} to train."
            for name in dict.fromkeys(optimizers)
            if name not in suited
        ]
        asked_for += len(suited)
        recipes += [random.but(optimizer=name) for name in dict.fromkeys([*suited, "random"])]
    if not asked_for:
        raise InputError(f"{' '.join(skipped)} Choose another model or optimizer.")
    return recipes, skipped


def _named(recipes: list[Recipe], yardstick: Recipe) -> dict[str, Recipe]:
    """By what tells them apart, which for a lone recipe is nothing."""
    models, optimizers = {one.model for one in recipes}, {one.optimizer for one in recipes}

    def name(recipe: Recipe) -> str:
        if recipe == yardstick:
            return LOGISTIC
        if len(optimizers) == 1:
            return recipe.family.title if len(models) > 1 else ""
        one_model = models - {"logistic"} == {recipe.model}
        return OPTIMIZER_TEXTS[recipe.optimizer].title if one_model else recipe.title

    return {name(recipe): recipe for recipe in recipes}


def _title(contenders: list[Contender]) -> str:
    rivals = [one.recipe for one in contenders if one.name != LOGISTIC]
    models = list(dict.fromkeys(recipe.family.title for recipe in rivals))
    optimizers = len({recipe.optimizer for recipe in rivals})
    title = ", ".join(models) if len(models) <= 3 else f"{len(models)} models"
    return title + f" under {optimizers} optimizers" * (optimizers > 1)
