"""The LSTM over a patient's episodes."""

from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from pdrisk.features.sequences import Sequences
from pdrisk.features.word_vectors import SIZE, word_vectors
from pdrisk.models.families.family import Family, Fold, Team, TrainingSet, in_stacks
from pdrisk.search.space import Choice, Real
from pdrisk.support.arrays import Floats


def starting_vectors(examples: TrainingSet, sequences: Sequences, fold: Fold) -> Floats:
    """(inputs, SIZE): Word2Vec on the fold's training patients, once however often it is asked."""
    if fold not in examples.word_vectors:
        vectors = np.zeros((examples.inputs.shape[1], SIZE), np.float32)
        if examples.categories:
            columns = np.concatenate(examples.categories)
            marks = examples.inputs[:, columns]
            patients = sequences.among([fold.training])
            vectors[columns] = word_vectors(
                marks > marks.min(axis=0), patients, seed=len(fold.training)
            )
        examples.word_vectors[fold] = vectors
    return examples.word_vectors[fold]


def _networks(examples: TrainingSet, team: Team, race: bool) -> Any:
    from pdrisk.models.stack.recurrent import Lstms

    sequences = examples.sequences
    assert sequences is not None
    vectors = {member.fold: starting_vectors(examples, sequences, member.fold) for member in team}
    return partial(Lstms, sequences=sequences, vectors=vectors, race=race)


FAMILY = Family(
    "LSTM",
    "Reads a patient's episodes in order, and gives a risk after each one.",
    {
        "units": Choice((8, 16, 32), default=16),
        "dense_units": Choice((8, 16), default=16),
        "learning_rate": Real(2e-3, 2e-2, default=6e-3, log=True),
        "penalty": Real(0.1, 30, default=3, log=True),
        "dropout": Real(0, 0.4, default=0.1),
    },
    in_stacks(_networks, itemgetter("units", "dense_units")),
    constants={"batch": 0},  # patients a batch; 0: sized to the cohort
    neural=True,
    learns="hazards",
    seconds=(0.01, 0.035),
    sequential=True,
    libraries=("torch",),
)
