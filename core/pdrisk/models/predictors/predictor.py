"""A trained model as plain arrays. Predicting needs none of the libraries that trained it."""

from abc import abstractmethod
from collections.abc import Callable

from pdrisk.arrays import Floats
from pdrisk.frozen import Frozen
from pdrisk.models.predictors.walks import Walks


class Predictor(Frozen):
    @abstractmethod
    def log_odds(self, inputs: Floats) -> Floats:
        """(rows, inputs) to (rows, width), at the precision of the inputs."""

    def along(self, walks: Walks) -> Floats:
        """The log-odds at every point: (steps + 1, walks, width)."""
        return row_by_row(self.log_odds, walks.rows())


def row_by_row(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """Apply a function of a table to an array with any number of leading axes."""
    return function(points.reshape(-1, points.shape[-1])).reshape(*points.shape[:-1], -1)
