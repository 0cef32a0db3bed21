"""The leak screens: columns that would not be known at the time of a prediction."""
