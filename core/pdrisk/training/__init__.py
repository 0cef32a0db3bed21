"""Recipes, splits, fitting and validation."""
