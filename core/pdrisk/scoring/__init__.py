"""New patients matched to a model, and their risks as tables."""
