"""The forms that a trained model can take in a model file."""

from typing import Annotated

from pydantic import Field

from pdrisk.models.fitted.gaussians import Gaussians
from pdrisk.models.fitted.networks import Layers, Recurrent
from pdrisk.models.fitted.similarity import Kernel, Neighbours
from pdrisk.models.fitted.trees import Trees

AnyFittedModel = Annotated[
    Layers | Trees | Neighbours | Kernel | Gaussians | Recurrent, Field(discriminator="kind")
]
