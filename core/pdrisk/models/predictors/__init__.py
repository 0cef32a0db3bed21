"""The forms that a trained model can take in a model file."""

from typing import Annotated

from pydantic import Field

from pdrisk.models.predictors.gaussians import Gaussians
from pdrisk.models.predictors.layers import Layers
from pdrisk.models.predictors.recurrent import Recurrent
from pdrisk.models.predictors.similarity import Kernel, Neighbours
from pdrisk.models.predictors.trees import Trees

AnyPredictor = Annotated[
    Layers | Trees | Neighbours | Kernel | Gaussians | Recurrent, Field(discriminator="kind")
]
