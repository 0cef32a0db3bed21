"""The sections of the Performance screen."""
