"""Repeated runs and tests of difference."""
