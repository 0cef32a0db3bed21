"""Recipes, fitting and validation."""
