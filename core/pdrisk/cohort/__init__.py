"""A cohort: its patients, outcomes and clock, the answers that define it, and its description."""
