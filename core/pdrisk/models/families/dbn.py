"""The deep belief network."""

from collections.abc import Sequence

from pdrisk.models.families.family import (
    Family,
    Team,
    Trained,
    TrainerOptions,
    TrainingSet,
    with_setting,
)
from pdrisk.search.space import Choice, Real

LAYERS = ("first_layer", "second_layer", "third_layer")


def _train(
    examples: TrainingSet, teams: Sequence[Team], training: TrainerOptions
) -> list[list[Trained]]:
    from pdrisk.models.stack.belief import BeliefNetworks, RacingBeliefNetworks
    from pdrisk.models.stack.trainer import train_stacks

    sized = with_setting(teams, "layers", lambda settings: [settings[layer] for layer in LAYERS])
    networks = RacingBeliefNetworks if training.race else BeliefNetworks
    return train_stacks(networks, examples, sized, training)


FAMILY = Family(
    "Deep belief network",
    "First learns what patients look like, layer by layer, and then who has the event.",
    {
        "first_layer": Choice((16, 24, 32, 48), default=32),
        "second_layer": Choice((8, 16, 24), default=16),
        "third_layer": Choice((4, 8, 16), default=8),
        "learning_rate": Real(5e-3, 0.12, default=0.03, log=True),
    },
    _train,
    constants={"penalty": 0.1, "sparsity": 0.0, "dropout": 0.0, "skip": False, "batch": 64},
    scaling="minmax",
    neural=True,
    seconds=(0.002, 0.009),
    libraries=("torch",),
)
