"""The feed-forward network."""

from typing import Any

from pdrisk.models.families.family import Family, Team, TrainingSet, in_stacks
from pdrisk.search.space import Choice, Real


def _networks(examples: TrainingSet, team: Team, race: bool) -> Any:
    from pdrisk.models.stack.feed_forward import FeedForward

    return FeedForward


FAMILY = Family(
    "Neural network",
    "Learns curves and interactions that a classical score would miss.",
    {
        "width": Choice((8, 16, 24, 32), default=32),
        "learning_rate": Real(3e-3, 6e-2, default=1.5e-2, log=True),
        "penalty": Real(0.03, 30, default=1, log=True),
        "sparsity": Real(0.01, 1.5, default=0.2, log=True),
    },
    # Each hidden layer is half as wide as the one before.
    in_stacks(_networks, lambda s: [max(1, s["width"] >> layer) for layer in range(s["depth"])]),
    # A batch of 0 is sized to the cohort.
    constants={"depth": 2, "dropout": 0.0, "skip": True, "batch": 0},
    neural=True,
    learns="hazards",
    bagged=3,
    seconds=(0.0007, 0.006),
    libraries=("torch",),
)
