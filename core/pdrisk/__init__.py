"""PD Risk Studio."""
