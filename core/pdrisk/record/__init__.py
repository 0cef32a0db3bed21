"""A unit's patients, spells and dated facts, filled as the spec says. It guesses nothing."""
