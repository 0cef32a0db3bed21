"""Model families: how each is tuned, trained and stored. To add one, add a file and a line."""

from pdrisk.models.families import (
    bayes,
    blend,
    boosting,
    cox,
    dbn,
    forest,
    knn,
    logistic,
    lstm,
    network,
    points,
    svm,
)
from pdrisk.models.families.family import Family

MODELS: dict[str, Family] = {
    "blend": blend.FAMILY,
    "network": network.FAMILY,
    "dbn": dbn.FAMILY,
    "lstm": lstm.FAMILY,
    "logistic": logistic.FAMILY,
    "cox": cox.FAMILY,
    "points": points.FAMILY,
    "tree": forest.TREE,
    "forest": forest.FOREST,
    "svm": svm.FAMILY,
    "knn": knn.FAMILY,
    "bayes": bayes.FAMILY,
    "xgboost": boosting.FAMILY,
}
