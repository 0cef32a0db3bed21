"""The deep belief network."""

from operator import itemgetter
from typing import Any

from pdrisk.models.families.family import Family, Team, TrainingSet, in_stacks
from pdrisk.search.space import Choice, Real


def _networks(examples: TrainingSet, team: Team, race: bool) -> Any:
    from pdrisk.models.stack.belief import BeliefNetworks, RacingBeliefNetworks

    return RacingBeliefNetworks if race else BeliefNetworks


FAMILY = Family(
    "Deep belief network",
    "First learns what patients look like, layer by layer, and then who has the event.",
    {
        "first_layer": Choice((16, 24, 32, 48), default=32),
        "second_layer": Choice((8, 16, 24), default=16),
        "third_layer": Choice((4, 8, 16), default=8),
        "learning_rate": Real(5e-3, 0.12, default=0.03, log=True),
    },
    in_stacks(_networks, itemgetter("first_layer", "second_layer", "third_layer")),
    constants={"penalty": 0.1, "sparsity": 0.0, "dropout": 0.0, "skip": False, "batch": 64},
    scaling="minmax",
    neural=True,
    seconds=(0.002, 0.009),
    libraries=("torch",),
)
