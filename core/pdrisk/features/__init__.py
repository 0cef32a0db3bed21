"""Patients to the arrays that models read."""
