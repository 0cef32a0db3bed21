"""Skip-gram vectors for the levels of categories, from the order in which patients meet them."""

import numpy as np

from pdrisk.features.sequences import Sequences
from pdrisk.support.arrays import Bools, Floats, Ints

SIZE = 50
WINDOW = 5
NEGATIVES = 5  # words drawn at random for each true neighbour
STEPS = 30  # and a small start: levels that begin far apart cost small cohorts accuracy
LEARNING_RATE = 0.05
MOST_PATIENTS = 4000  # a few dozen words are learnt long before this


def word_vectors(present: Bools, sequences: Sequences, seed: int) -> Floats:
    """(levels, SIZE), from `present`: (rows, levels). A patient is a sentence; a level, a word."""
    start, length = sequences.start[:MOST_PATIENTS], sequences.length[:MOST_PATIENTS]
    patient = np.repeat(np.arange(len(start)), length)
    rows = sequences.rows[(start + length - length.cumsum())[patient] + np.arange(len(patient))]
    episode, words = np.nonzero(present[rows])
    pairs = _neighbour_counts(words, patient[episode], present.shape[1])
    met = pairs.any(axis=1)
    vectors = np.zeros((len(pairs), SIZE), np.float32)
    if met.any():
        vectors[met] = _skip_gram(pairs[met][:, met], np.random.default_rng(seed))
    return vectors


def _neighbour_counts(words: Ints, sentence: Ints, n_words: int) -> Floats:
    """(n_words, n_words). Nearer neighbours count for more, as under Word2Vec's random window."""
    counts = np.zeros((n_words, n_words))
    for gap in range(1, WINDOW + 1):
        pair = (words[:-gap] * n_words + words[gap:])[sentence[:-gap] == sentence[gap:]]
        nearness = 1 - (gap - 1) / WINDOW
        counts += nearness * np.bincount(pair, minlength=counts.size).reshape(counts.shape)
    return counts + counts.T


def _skip_gram(pairs: Floats, rng: np.random.Generator) -> Floats:
    """Adagrad on the expected negative-sampling loss: with so few words, nothing need be sampled."""
    import torch

    torch.set_num_threads(1)  # more would change the order of sums
    true = torch.from_numpy(pairs).float()
    frequency = true.sum(1, keepdim=True)
    noise = frequency**0.75
    seen = true + NEGATIVES * frequency * noise.T / noise.sum()
    vectors = torch.from_numpy(rng.uniform(-1, 1, (2, len(pairs), SIZE)) / SIZE).float()
    words, contexts = vectors
    squares = torch.full_like(vectors, 1e-12)
    for _ in range(STEPS):
        error = seen * (words @ contexts.T).sigmoid() - true
        gradient = torch.stack([error @ contexts, error.T @ words])
        vectors.addcdiv_(
            gradient, squares.addcmul_(gradient, gradient).sqrt(), value=-LEARNING_RATE
        )
    return words.numpy()
