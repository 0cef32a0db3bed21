from functools import partial

import numpy as np

from pdrisk.features.sequences import Sequences
from pdrisk.features.word_vectors import word_vectors
from pdrisk.support.parallel import in_threads

PATIENTS, EPISODES = 200, 3
# Alternate patients draw their words from 0-3 and from 4-7. Nobody has word 8.
KIND = np.arange(PATIENTS).repeat(EPISODES) % 2
PRESENT = np.eye(9, dtype=bool)[4 * KIND + np.random.default_rng(0).integers(4, size=len(KIND))]
SEQUENCES = Sequences(
    np.arange(len(KIND)), np.arange(PATIENTS) * EPISODES, np.full(PATIENTS, EPISODES)
)


def test_levels_that_share_patients_end_up_close():
    vectors = word_vectors(PRESENT, SEQUENCES, seed=0)
    distance = np.linalg.norm(vectors[:8, None] - vectors[:8], axis=2)
    alike = np.equal.outer(np.arange(8) // 4, np.arange(8) // 4)
    assert distance[alike].max() < distance[~alike].min() / 2
    assert not vectors[8].any()


def test_only_the_given_patients_teach():
    vectors = word_vectors(PRESENT, SEQUENCES.take(np.arange(1, PATIENTS, 2)), seed=0)
    assert vectors.any(axis=1).tolist() == [False] * 4 + [True] * 4 + [False]


def test_patients_of_one_word_teach_nothing():
    alone = Sequences(SEQUENCES.rows, SEQUENCES.start, np.ones(PATIENTS, int))
    assert not word_vectors(PRESENT, alone, seed=0).any()


def test_the_seed_alone_decides_even_on_threads():
    tasks = [partial(word_vectors, PRESENT, SEQUENCES, seed) for seed in (0, 1) * 4]
    in_turn = [task() for task in tasks]
    np.testing.assert_array_equal(in_threads(tasks, 4), in_turn)
    assert not np.array_equal(*in_turn[:2])
