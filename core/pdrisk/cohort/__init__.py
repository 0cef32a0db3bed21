"""A hospital's file to a cohort that can be trained on."""
