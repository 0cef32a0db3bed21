"""Synthetic cohorts, with each row's true risk."""
