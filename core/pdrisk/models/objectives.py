"""Every model speaks in log-odds: one column for a yes/no outcome, else one a class."""

import numpy as np

from pdrisk.support.arrays import Floats, Ints

SMALLEST_SHARE = 1e-7


def width(classes: int) -> int:
    return 1 if classes == 2 else classes


def sigmoid(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-log_odds, 80)))


def probabilities(log_odds: Floats) -> Floats:
    """(..., width) to (..., classes)."""
    if log_odds.shape[-1] == 1:
        risk = sigmoid(log_odds)
        return np.concatenate([1 - risk, risk], axis=-1)
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def from_logs(logs: Floats) -> Floats:
    """(..., classes) of unnormalised log-probabilities to (..., width)."""
    if logs.shape[-1] == 2:
        return logs[..., 1:] - logs[..., :1]
    return logs - logs.mean(axis=-1, keepdims=True)


def from_shares(shares: Floats) -> Floats:
    """Votes to log-odds. A unanimous vote of a few trees or neighbours is not certainty."""
    return from_logs(np.log(np.maximum(shares, 0) + 0.01))


def row_losses(log_odds: Floats, outcome: Ints) -> Floats:
    chance = probabilities(log_odds.astype(float))[np.arange(len(outcome)), outcome]
    return -np.log(np.maximum(chance, SMALLEST_SHARE))
