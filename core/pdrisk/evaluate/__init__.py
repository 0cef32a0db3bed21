"""Held-out predictions to metrics, intervals, curves and thresholds."""
