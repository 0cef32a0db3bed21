"""SHAP values in the cohort's own variables."""
