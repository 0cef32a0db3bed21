"""Skip-gram vectors for the levels of categories, from the order in which patients meet them."""

import numpy as np

from pdrisk.features.sequences import Sequences
from pdrisk.support.arrays import Bools, Floats

SIZE = 50
WINDOW = 5
MOST_PATIENTS = 4000  # a few dozen words are learnt long before this


def word_vectors(present: Bools, sequences: Sequences, seed: int) -> Floats:
    """(levels, SIZE), from `present`: (rows, levels). A patient is a sentence; a level, a word."""
    from gensim.models import Word2Vec

    sentences = [
        np.nonzero(present[sequences.rows[start : start + length]])[1].tolist()
        for start, length in zip(
            sequences.start[:MOST_PATIENTS], sequences.length[:MOST_PATIENTS], strict=True
        )
    ]
    vectors = np.zeros((present.shape[1], SIZE), np.float32)
    if any(sentences):
        learnt = Word2Vec(
            sentences,
            vector_size=SIZE,
            window=WINDOW,
            sg=1,
            min_count=1,
            sample=0,
            epochs=3,
            workers=1,
            seed=seed,
        ).wv
        vectors[learnt.index_to_key] = learnt.vectors
    return vectors
