"""Networks, logistic regression and trees together. The optimizer tunes the networks."""

from dataclasses import replace

from pdrisk.models.families import boosting, cox, forest, logistic, network
from pdrisk.models.families.family import Partner

LARGE = 2500  # rows


def _partners(rows: int, hazards: bool) -> list[Partner]:
    for_few, for_many = ((1, 5, 25), (10,)) if hazards else ((0.03, 0.5, 5, 50), (0.5, 50))
    penalties = for_few if rows < LARGE else for_many
    ridge = Partner(
        cox.CHANGING if hazards else logistic.FAMILY,
        [{"penalty": penalty} for penalty in penalties],
    )
    if rows < LARGE:
        return [
            ridge,
            Partner(boosting.FAMILY, [{"depth": 3}]),
            Partner(forest.FOREST, [{"leaf_size": 8 if hazards else 3, "trees": 40}]),
        ]
    # With many rows a forest is slow to grow, run and explain, and deep boosted trees replace it.
    return [
        ridge,
        Partner(boosting.FAMILY, [{"depth": 2, "learning_rate": 0.12}]),
        Partner(boosting.FAMILY, [{"depth": 5, "learning_rate": 0.08, "column_share": 0.2}]),
    ]


FAMILY = replace(
    network.FAMILY,
    title="Blend",
    summary="Networks, regression and decision trees, each weighted by how well it does.",
    partners=_partners,
    libraries=("torch", "xgboost", "sklearn.tree", "numba"),
)
