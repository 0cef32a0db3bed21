"""A linear model under any smooth loss, with a ridge penalty."""

from collections.abc import Callable

import numpy as np

from pdrisk.support.arrays import Floats

_MOST_STEPS, _SETTLED = 50, 1e-4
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
    penalties = np.append(penalty * step[:-1] ** 2, 0)[:, None]

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        weights = point.reshape(-1, width)
        total, gradient = loss(design @ weights)
        total += float((penalties * weights**2).sum()) / 2
        return total, (design.T @ gradient + penalties * weights).ravel()

    options = {"gtol": 1e-3, "ftol": 1e-8, "maxiter": 300}
    point = minimize(
        loss_and_gradient, np.zeros(len(step) * width), jac=True, method="L-BFGS-B", options=options
    ).x
    weights = point.reshape(-1, width) * step[:, None]
    return weights[:-1], weights[-1] - centre @ weights[:-1]


def fit_logistic_ridge(inputs: Floats, event: Floats, weight: Floats, penalty: float) -> Floats:
    """The same for a yes or no, by Newton's method: the weights, and last the intercept."""
    design = np.column_stack([inputs, np.ones(len(inputs))])
    penalties = np.append(np.full(inputs.shape[1], penalty), 1e-9)

    def loss(point: Floats) -> tuple[float, Floats]:
        margin = design @ point
        return weight @ np.logaddexp(0, margin * (1 - 2 * event)) + penalties @ point**2 / 2, margin

    point = np.zeros(len(penalties))
    now, margin = loss(point)
    for _ in range(_MOST_STEPS):
        risk = 1 / (1 + np.exp(-margin.clip(-50, 50)))
        scaled = design * np.sqrt(weight * risk * (1 - risk))[:, None]
        gradient = (weight * (risk - event)) @ design + penalties * point
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), gradient)
        if gradient @ step < _SETTLED:
            return point - step
        while (tried := loss(point - step))[0] > now and np.abs(step).max() > 1e-9:
            step /= 2
        point, (now, margin) = point - step, tried
    return point
