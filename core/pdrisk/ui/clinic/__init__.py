"""The sections of the Clinic screen."""
