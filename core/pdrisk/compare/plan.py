"""Who is compared and on which splits, with logistic regression and random search always there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from pdrisk.cohort.cohort import Cohort
from pdrisk.errors import InputError
from pdrisk.support.frozen import Frozen
from pdrisk.training.presets import PRESETS
from pdrisk.training.recipe import OPTIMIZER_TEXTS, Recipe, optimizers_for, why_unsuited
from pdrisk.training.splits import Split, assign_folds, outer_splits, require_every_class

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
    def baseline(self) -> str | None:
        """Logistic regression, with none of a study's changes."""
        for one in self.contenders:
            choices = one.recipe.model_dump(exclude_defaults=True, exclude=_SHARED)
            if choices == {"model": "logistic", "optimizer": "random"}:
                return one.name
        return None

    @property
    def rivals(self) -> list[Recipe]:
        """Of all but the baseline and a study's changes to it, unless there are no others."""
        recipes = [one.recipe for one in self.contenders]
        others = [one for one in recipes if (one.model, one.optimizer) != ("logistic", "random")]
        return others or recipes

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
        # Sixteen folds of 5% each; stepping by 7 spreads the kept ones along each stratum.
        folds = assign_folds(cohort.take(split.training), 16, np.random.default_rng(seed))
        return Split(split.training[folds * 7 % 16 < round(20 * training_share)], split.held_out)


@dataclass(frozen=True)
class Study:
    title: str
    question: str
    variants: dict[str, dict[str, Any]]  # name → changes to the recipe
    base: Recipe | None = None  # None: any model and optimizer


_ALONE = {"optimizer": "none", "feature_mask": False}

STUDIES: dict[str, Study] = {
    "ablation": Study(
        "Pro-PD, part by part",
        "Do the dependency map and grey wolf marking each add anything to the network?",
        {
            "Network alone": _ALONE | {"dependency_map": False},
            "With the map": _ALONE,
            "With grey wolf marking": {"dependency_map": False},
            "Whole Pro-PD": {},
            "Pro-PD with random search": {"optimizer": "random"},
        },
        PRESETS["pro-pd"].recipe,
    ),
    "inputs": Study(
        "Values or targets",
        "Is it better to give the model each value, its distance from the clinical target, or both?",
        {
            "Own values (local)": {"inputs": "local"},
            "Against targets (global)": {"inputs": "global"},
            "Both inputs": {"inputs": "both"},
        },
    ),
    "learning-curve": Study(
        "Learning curve",
        "Would more patients help? Trains on 40%, 60% and 80% of them.",
        {f"{share:.0%} of patients": {"training_share": share} for share in (0.4, 0.6, 0.8)},
    ),
    "pca": Study(
        "With and without PCA",
        "Does it help to condense the variables first, by principal component analysis?",
        {"Without PCA": {}, "With PCA": {"pca": True}},
    ),
    "missing": Study(
        "Missing values",
        "Is it better to fill in missing values, or to train on complete rows only?",
        {"Gaps filled in": {}, "Incomplete rows deleted": {"missing": "delete"}},
    ),
    "loss": Study(
        "Plain or weighted loss",
        "Does it help to give the rarer outcome more weight in training?",
        {"Plain loss": {}, "Weighted loss": {"loss": "weighted"}},
    ),
}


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
    baseline = Recipe.checked({"model": "logistic", "optimizer": "random"} | shared)
    chosen = _study(cohort, study) if study else None
    if chosen and chosen.base:
        if models or optimizers:
            raise InputError(
                f"The study {study!r} has its own model and optimizer. Choose none beside it."
            )
        recipes, skipped = {"": chosen.base.but(**shared)}, list[str]()
    else:
        models = models or (["network"] if study or optimizers else DEFAULT_MODELS)
        paired, skipped = _pairings(cohort, baseline, models, optimizers or ["random"])
        recipes = _named(paired, baseline)
    if study == "learning-curve":
        recipes = {name or one.family.title: one for name, one in recipes.items()}
        recipes[LOGISTIC] = baseline
    contenders = [
        Contender(
            name=" · ".join(filter(None, (name, variant))) or recipe.family.title,
            recipe=recipe.but(**changes),
        )
        for name, recipe in recipes.items()
        for variant, changes in (chosen.variants if chosen else {"": {}}).items()
    ]
    if all(contender.recipe != baseline for contender in contenders):
        contenders.append(Contender(name=LOGISTIC, recipe=baseline))
    if len(contenders) < 2:
        raise InputError("Logistic regression needs a rival. Add another model or optimizer.")
    fields: dict[str, Any] = {"repeats": repeats, "seed": seed, "study": study, "skipped": skipped}
    plan = Plan.checked({"title": "", "contenders": contenders, **fields})
    plan.split(cohort, 0)
    return plan.but(title=_title(plan, chosen))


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
    cohort: Cohort, baseline: Recipe, models: Sequence[str], optimizers: Sequence[str]
) -> tuple[list[Recipe], list[str]]:
    """Each model under each optimizer that suits it and under random search; and what was skipped."""
    recipes, skipped, asked_for = [], [], 0
    for name in optimizers:
        baseline.but(model="network", optimizer=name)  # refuses an unknown name
    for model in dict.fromkeys(models):
        random = baseline.but(model=model)
        if reason := why_unsuited(random.family, cohort):
            skipped.append(f"{random.family.title}. {reason}")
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


def _named(recipes: list[Recipe], baseline: Recipe) -> dict[str, Recipe]:
    """By what tells them apart, which for a lone recipe is nothing."""
    models, optimizers = {one.model for one in recipes}, {one.optimizer for one in recipes}

    def name(recipe: Recipe) -> str:
        if recipe == baseline:
            return LOGISTIC
        if len(optimizers) == 1:
            return recipe.family.title if len(models) > 1 else ""
        one_model = models - {"logistic"} == {recipe.model}
        return OPTIMIZER_TEXTS[recipe.optimizer].title if one_model else recipe.title

    return {name(recipe): recipe for recipe in recipes}


def _title(plan: Plan, study: Study | None) -> str:
    if study and study.base:
        return f"{study.title} ({study.base.title})"
    models = list(dict.fromkeys(recipe.family.title for recipe in plan.rivals))
    asked_for = [one.optimizer for one in plan.rivals if one.optimizer != "random"] or ["random"]
    optimizers = [OPTIMIZER_TEXTS[name].title for name in dict.fromkeys(asked_for)]
    methods = f"{_few(models, 3, 'models')} · {_few(optimizers, 2, 'optimizers')}"
    return f"{study.title} ({methods})" if study else methods


def _few(titles: list[str], most: int, kind: str) -> str:
    return ", ".join(titles) if len(titles) <= most else f"{len(titles)} {kind}"
