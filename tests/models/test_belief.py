import itertools

import numpy as np
import torch

from pdrisk.models.stack.belief import Machines
from pdrisk.progress import Reconstruction
from pdrisk.training.fit import fit
from tests.made_up import cohort_of, tiny


def test_boltzmann_machines_learn_a_known_distribution():
    patterns = {(1, 1, 0, 0): 0.6, (0, 0, 1, 1): 0.3, (1, 1, 1, 1): 0.1}
    generator = torch.Generator().manual_seed(0)
    machines = Machines(torch.ones(3, 4, 1), torch.ones(3, 6, 1), generator)
    table = torch.tensor(list(patterns), dtype=torch.float32)
    for _ in range(4000):
        drawn = torch.multinomial(
            torch.tensor(list(patterns.values())), 128, True, generator=generator
        )
        machines.learn(table[drawn].T.expand(3, -1, -1))

    # The exact distribution of each machine, from the free energy of all 16 states.
    states = list(itertools.product((0, 1), repeat=4))
    visible = torch.tensor(states, dtype=torch.float32).T
    hidden = torch.nn.functional.softplus(machines.weight @ visible + machines.hidden_bias)
    learnt = ((machines.visible_bias * visible).sum(1) + hidden.sum(1)).softmax(1).numpy()
    truth = np.array([patterns.get(state, 0) for state in states])
    assert (learnt[:, truth > 0].sum(axis=1) > 0.9).all()
    assert np.median(np.abs(learnt - truth).sum(axis=1) / 2) < 0.2  # a uniform guess is 0.81 away


def test_reconstruction_error_falls_in_every_layer():
    rng = np.random.default_rng(0)
    causes = rng.integers(0, 2, (400, 3))
    cohort = cohort_of(causes.repeat(4, axis=1) + rng.normal(0, 0.1, (400, 12)), causes[:, 0])
    events = []
    fit(cohort, tiny(model="dbn", optimizer="none"), progress=events.append)
    for layer in (1, 2, 3):
        errors = [e.error for e in events if isinstance(e, Reconstruction) and e.layer == layer]
        assert errors[-1] < 0.8 * errors[0]
