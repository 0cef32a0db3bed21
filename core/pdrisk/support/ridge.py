"""A linear model under any smooth loss, with a ridge penalty."""

from collections.abc import Callable

import numpy as np

from pdrisk.support.arrays import Floats

# From (rows, width) margins to the summed loss, and its gradient in them.
SmoothLoss = Callable[[Floats], tuple[float, Floats]]


def fit_ridge(
    inputs: Floats, loss: SmoothLoss, width: int, penalty: float
) -> tuple[Floats, Floats]:
    """The weights, (inputs, width), and the intercepts, which are not penalised."""
    from scipy.optimize import minimize

    centre = inputs.mean(axis=0)
    # Scaled by each column's expected curvature, so that few steps are needed.
    step = 1 / np.sqrt(
        np.append(len(inputs) * inputs.var(axis=0) + 4 * penalty, len(inputs)) + 1e-9
    )
    design = np.column_stack([inputs - centre, np.ones(len(inputs))]) * step
    pull = np.append(penalty * step[:-1] ** 2, 0)[:, None]

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        weights = point.reshape(-1, width)
        total, gradient = loss(design @ weights)
        return total + float((pull * weights**2).sum()) / 2, (
            design.T @ gradient + pull * weights
        ).ravel()

    options = {"gtol": 1e-3, "ftol": 1e-10, "maxiter": 300}
    point = minimize(
        loss_and_gradient, np.zeros(len(step) * width), jac=True, method="L-BFGS-B", options=options
    ).x
    weights = point.reshape(-1, width) * step[:, None]
    return weights[:-1], weights[-1] - centre @ weights[:-1]
