"""Model families: how each is tuned, trained and stored."""
