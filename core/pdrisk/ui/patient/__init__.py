"""The sections of the Patient screen."""
