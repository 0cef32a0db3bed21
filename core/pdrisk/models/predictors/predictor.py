"""A trained model as plain arrays. Predicting needs none of the libraries that trained it."""

from abc import abstractmethod

from pdrisk.arrays import Floats
from pdrisk.frozen import Frozen
from pdrisk.models.predictors.walks import Walks


class Predictor(Frozen):
    @abstractmethod
    def log_odds(self, inputs: Floats) -> Floats:
        """(rows, inputs) to (rows, width), at the precision of the inputs."""

    def along(self, walks: Walks) -> Floats:
        """The log-odds at every point: (steps + 1, walks, width)."""
        return walks.evaluate(self.log_odds)
