"""How each kind of model is tuned and trained."""
