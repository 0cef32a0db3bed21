"""Networks, logistic regression and boosted trees together. The optimizer tunes the networks."""

from dataclasses import replace

from pdrisk.models import boosting, logistic, network

FAMILY = replace(
    network.FAMILY,
    title="Blend",
    summary="Networks, logistic regression and boosted trees, each weighed by how well it does.",
    partners=(
        (logistic.FAMILY, tuple({"penalty": penalty} for penalty in (0.03, 0.5, 5, 50))),
        (boosting.FAMILY, ({"depth": 2, "learning_rate": 0.1},)),
        (boosting.FAMILY, ({"depth": 6, "learning_rate": 0.06, "column_share": 0.2},)),
    ),
    libraries=("torch", "xgboost"),
)
