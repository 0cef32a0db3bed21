"""Lists of patients with their risks, and a unit's figures, as data."""
