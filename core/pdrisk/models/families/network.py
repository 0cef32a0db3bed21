"""The feed-forward network."""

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


def _train(
    examples: TrainingSet, teams: Sequence[Team], training: TrainerOptions
) -> list[list[Trained]]:
    from pdrisk.models.stack.feed_forward import FeedForward
    from pdrisk.models.stack.trainer import train_stacks

    # Each hidden layer is half as wide as the one before.
    sized = with_setting(
        teams, "layers", lambda s: [max(1, s["width"] >> layer) for layer in range(s["depth"])]
    )
    return train_stacks(FeedForward, examples, sized, training)


FAMILY = Family(
    "Neural network",
    "Learns curves and interactions that a classical score would miss.",
    {
        "width": Choice((8, 16, 24, 32), default=32),
        "learning_rate": Real(3e-3, 6e-2, default=1.5e-2, log=True),
        "penalty": Real(0.03, 30, default=1, log=True),
        "sparsity": Real(0.01, 1.5, default=0.2, log=True),
    },
    _train,
    # A batch of 0 is sized to the cohort.
    constants={"depth": 2, "dropout": 0.0, "skip": True, "batch": 0},
    neural=True,
    learns="hazards",
    bagged=3,
    seconds=(0.0007, 0.006),
    libraries=("torch",),
)
