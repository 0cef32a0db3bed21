"""The sections of the Cohort screen."""
