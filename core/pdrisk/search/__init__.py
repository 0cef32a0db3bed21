"""The search space, and optimizers that ask and are told."""
