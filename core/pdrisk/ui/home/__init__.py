"""The Home screen: what this is, the demos, the tour and recent runs."""
