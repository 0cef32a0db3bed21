"""Optuna's tree-structured Parzen estimator, a population at a time."""

import numpy as np

from pdrisk.search.optimizer import Batches, Optimizer


class TreeParzen(Optimizer):
    def _search(self) -> Batches:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=self.population,
            multivariate=True,
            constant_liar=True,  # spreads one batch's points apart
            seed=int(self.rng.integers(2**32)),
        )
        study = optuna.create_study(sampler=sampler)
        side = optuna.distributions.FloatDistribution(0, 1)
        names = [str(axis) for axis in range(self.dimensions)]
        while True:
            size = min(self.population, self.budget - self.told)
            trials = [study.ask(dict.fromkeys(names, side)) for _ in range(size)]
            settings = [trial.params for trial in trials]
            losses = yield np.array([[point[name] for name in names] for point in settings])
            for trial, loss in zip(trials, losses, strict=True):
                study.tell(trial, float(loss))
